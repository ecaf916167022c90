//! Writes some generated programs out as Rust, so that they go through the real macro and rustc.

mod generator;

use generator::{Argument, Lane, Program};
use std::fmt::Write;
use std::{env, fs, path::Path};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=TILE_RUST_PROGRAMS");
    let count =
        env::var("TILE_RUST_PROGRAMS").map_or(20, |count| count.parse().expect("TILE_RUST_PROGRAMS is a count"));
    let (mut kernels, mut table) = (String::new(), String::new());
    for seed in Program::seeds(Program::FIRST_BUILT, count) {
        let program = Program::new(seed);
        let names: Vec<_> = (0..program.arguments.len()).map(|index| format!("a{index}")).collect();
        let passed = names.iter().zip(&program.arguments).map(|(name, (_, argument))| pass(name, argument));
        let (names, passed, name) = (names.join(", "), Vec::from_iter(passed).join(", "), &program.name);
        kernels += &program.source();
        let launch = format!("let [{names}] = arguments else {{ unreachable!() }}; {name}::launch(device, {passed})");
        writeln!(table, "({seed}, |device, arguments| {{ {launch} }}),").unwrap();
    }
    let text = format!("{kernels}\npub const PROGRAMS: &[(u64, Launch)] = &[\n{table}];\n");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("programs.rs"), text).unwrap();
}

fn pass(name: &str, argument: &Argument) -> String {
    let number = |lane: &Lane| match lane {
        Lane::F32(_) => "f32",
        Lane::I32(_) => "i32",
        _ => "u32",
    };
    match argument {
        Argument::Input(tensor) => format!("{name}.view::<{}>()", tensor.ty()),
        Argument::Output(tensor, _) => format!("{name}.view_mut::<{}>()", tensor.ty()),
        Argument::Geometry(_) => format!("{name}.geometry()"),
        Argument::Number(lane) => format!("{name}.number::<{}>().unwrap()", number(lane)),
        Argument::Optional(lane, _) => format!("{name}.number::<{}>()", number(lane)),
        Argument::Value(text, _) => text.clone(),
        Argument::OptionalInput(tensor, true) => format!("{name}.view::<{}>()", tensor.ty()),
        Argument::OptionalInput(_, false) => "None".to_owned(),
        Argument::Flag(flag) => flag.to_string(),
        Argument::Nan(propagates) => if *propagates { "Nan::Propagate" } else { "Nan::Ignore" }.to_owned(),
    }
}
