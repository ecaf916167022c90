//! `wasm-bindgen --target web`, at the version in the lock file and in a fraction of that tool's build time.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [wasm, folder] = &arguments[..] else { return Err("usage: bindgen FILE.wasm FOLDER".into()) };
    let mut bindgen = wasm_bindgen_cli_support::Bindgen::new();
    Ok(bindgen.input_path(wasm).web(true)?.omit_default_module_path(false).generate(folder)?)
}
