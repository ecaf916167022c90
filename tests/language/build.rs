//! Writes some generated programs out as Rust, so that they go through the real macro and rustc.

mod differentiable;
mod generator;

use generator::{Argument, Lane, Program};
use std::fmt::Write;
use std::{env, fs, path::Path};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    write_programs(count("TILE_RUST_PROGRAMS", 20));
    write_gradients(count("TILE_RUST_GRADIENTS", 6));
}

fn count(variable: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var(variable).map_or(default, |count| count.parse().unwrap_or_else(|_| panic!("{variable} is a count")))
}

fn write(file: &str, kernels: &str, table: &str) {
    let text = format!("{kernels}\npub const PROGRAMS: &[(u64, Launch)] = &[\n{table}];\n");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join(file), text).unwrap();
}

fn write_gradients(count: u64) {
    use differentiable::{Argument, Program};
    let (mut kernels, mut table) = (String::new(), String::new());
    for seed in Program::FIRST_BUILT..Program::FIRST_BUILT + count {
        let program = Program::new(seed);
        let passed = program.arguments.iter().enumerate().map(|(index, argument)| match argument {
            Argument::Floats(..) => format!("bound[{index}].floats(), "),
            Argument::Indices(..) => format!("bound[{index}].indices(), "),
            Argument::Geometry(_) => format!("bound[{index}].geometry(), "),
            Argument::Number(number) => format!("{number:?}, "),
            Argument::Count(count) => format!("{count}, "),
            Argument::Flag(flag) => format!("{flag}, "),
        });
        let (passed, last) = (String::from_iter(passed), "gradients.remove(0), ".repeat(program.gradients.len()));
        kernels += &program.source();
        writeln!(table, "({seed}, |device, bound, mut gradients| {}::backward(device, {passed}{last})),", program.name)
            .unwrap();
    }
    write("gradients.rs", &kernels, &table);
}

fn write_programs(count: u64) {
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
    write("programs.rs", &kernels, &table);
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
