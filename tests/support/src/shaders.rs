use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use tile_core::Explanation;

/// Writes a shader into the folder `TILE_SHADERS`, if that is set, for `.ci/shaders` and `.ci/browser` to compile.
pub fn save_shader(kernel: &str, lowering: &str, wgsl: &str) {
    let Some(folder) = std::env::var_os("TILE_SHADERS").map(PathBuf::from) else { return };
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(wgsl);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{kernel}-{lowering}-{hash:016x}.wgsl")), wgsl).unwrap();
}

/// [`save_shader`] for each module of some launches.
pub fn save_launches(launches: &[Explanation]) {
    for Explanation { instance, modules, .. } in launches {
        let lowering = instance.schedule().lowering().to_string();
        modules.iter().for_each(|wgsl| save_shader(instance.kernel(), &lowering, wgsl));
    }
}
