//! What an export holds, and what it refuses. `js/test` runs the sample in a browser.

use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use tile_core::export::{Export, Recorder};
use tile_core::prelude::*;
use tile_core::{Error, Layout, Result};

#[derive(Clone, Copy, TileValue)]
struct Line {
    slope: f32,
    offset: i32,
}

#[tile_kernel]
fn filter<N: Grid>(x: In<f32, (N,)>, weights: In<f32, (Tap,)>, line: Line, out: Out<f32, (N,)>) {
    out.store((x.around([1]) * weights.taps()).sum() * line.slope + line.offset as f32);
}

#[tile_kernel]
fn add<N: Grid>(x: In<f32, (N,)>, times: f32, total: InOut<f32, (N,)>) {
    total.store(total.load() + times * x.load());
}

#[tile_kernel]
fn collatz<N: Grid>(x: In<u32, (N,)>, out: Out<u32, (N,)>) {
    out.store(x.load().map(|start| {
        let (mut number, mut turns) = (start, 0);
        while number != 1 {
            number = if number % 2 == 0 { number / 2 } else { 3 * number + 1 };
            turns += 1;
        }
        turns
    }));
}

#[tile_kernel]
fn relax<N: Whole>(x: In<f32, (N,)>, turns: u32, out: Out<f32, (N,)>) {
    let mut values = x.load();
    for _ in 0..turns {
        values = 0.5 * (values + values.max::<N>());
    }
    out.store(values);
}

#[tile_kernel]
fn spread<N: Grid>(x: In<f32, (N,)>, radius: u32, out: Out<f32, (N,)>) {
    out.store(x.around([radius]).max());
}

#[tile_kernel(gradient)]
fn peaks<N: Grid>(x: In<f32, (N,)>, radius: u32, line: Line, out: Out<f32, (N,)>) {
    out.store(x.around([radius]).max() * line.slope + line.offset as f32);
}

fn input<T: Storable>(program: &Recorder, name: &str, length: usize) -> Result<Tensor<T>> {
    let tensor = Tensor::zeros(program.device(), [length])?;
    program.input(name, &tensor).map(|()| tensor)
}

fn output<T: Storable>(program: &Recorder, name: &str, length: usize) -> Result<Tensor<T>> {
    let tensor = Tensor::zeros(program.device(), [length])?;
    program.output(name, &tensor).map(|()| tensor)
}

/// Between them, these programs have every part of the manifest.
fn sample() -> Result<Export> {
    let mut export = Export::new();
    export.add("filter", |program| {
        let (device, x, mut y) = (program.device(), input(program, "x", 10)?, output(program, "y", 10)?);
        let (weights, line) = (Tensor::from_slice(device, [3], &[1.0, 2.0, 4.0])?, Line { slope: 0.5, offset: -3 });
        let names = [("slope", "line_slope"), ("offset", "line_offset")];
        program.scalars(&names, || filter::launch(device, &x, &weights, line, &mut y))
    })?;
    export.add("accumulate", |program| {
        let (device, x, mut total) = (program.device(), input(program, "x", 4)?, input(program, "total", 4)?);
        let mut padded = output::<f32>(program, "padded", 8)?;
        let mut from_data = Tensor::from_slice(device, [4], &[10.0, 20.0, 30.0, 40.0])?;
        program.scalars(&[("times", "times")], || add::launch(device, &x, 1.0, &mut from_data))?;
        add::launch(device, &from_data, 1.0, &mut total)?;
        let mut from_zeros = Tensor::zeros(device, [4])?;
        program.scalars(&[("times", "times")], || add::launch(device, &x, 1.0, &mut from_zeros))?;
        padded.as_view_mut().slice(0, 2..6).copy_from(&from_zeros)
    })?;
    export.add("collatz", |program| {
        collatz::launch(program.device(), &input(program, "x", 4)?, &mut output(program, "turns", 4)?)
    })?;
    export.add("relax", |program| {
        relax::launch(program.device(), &input(program, "x", 4)?, 3, &mut output(program, "y", 4)?)
    })?;
    export.add("peaks", with_gradient)?;
    Ok(export)
}

fn with_gradient(program: &Recorder) -> Result<()> {
    let (device, x, dy) = (program.device(), input(program, "x", 4)?, input(program, "dy", 4)?);
    let (mut y, mut dx, line) = (output(program, "y", 4)?, output(program, "dx", 4)?, Line { slope: 0.5, offset: 1 });
    program.scalars(&[("slope", "line_slope")], || {
        peaks::launch(device, &x, 1, line, &mut y)?;
        peaks::backward(device, &x, 1, line, &dy, Some(dx.as_view_mut()))
    })
}

fn manifest_in(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("manifest.json")).unwrap()).unwrap()
}

fn recorded(work: impl FnOnce(&Recorder) -> Result<()>) -> Result<Value> {
    let (mut export, folder) = (Export::new(), tempfile::tempdir().unwrap());
    export.add("only", work)?;
    export.write(&folder)?;
    Ok(manifest_in(folder.path())["programs"]["only"].take())
}

fn kinds(program: &Value) -> Vec<&str> {
    program["steps"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|step| step.as_object().unwrap().keys())
        .map(|it| &**it)
        .collect()
}

#[test]
fn the_sample_has_every_part() -> Result<()> {
    let own = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("TILE_EXPORT").map_or(own.path().join("new/folder"), PathBuf::from);
    sample()?.write(&folder)?;
    let programs = &manifest_in(&folder)["programs"];

    let (filter, accumulate) = (&programs["filter"], &programs["accumulate"]);
    let x = json!({"role": "input", "dtype": "f32", "shape": [10], "strides": [1], "bytes": 48});
    assert_eq!((&filter["tensors"]["x"], kinds(filter)), (&x, vec!["dispatch"]));
    let [slope, offset] =
        [json!({"dtype": "f32", "bits": 0x3f00_0000}), json!({"dtype": "i32", "bits": -3_i32 as u32})];
    assert_eq!(filter["scalars"], json!({"slope": slope, "offset": offset}));
    let weights = std::fs::read(folder.join(filter["buffers"][0]["file"].as_str().unwrap())).unwrap();
    assert_eq!(bytemuck::pod_collect_to_vec::<u8, f32>(&weights), [1.0, 2.0, 4.0, 0.0]);

    assert_eq!(kinds(accumulate), ["copy", "dispatch", "dispatch", "clear", "dispatch", "clear", "dispatch"]);
    assert_eq!(["x", "total", "padded"].map(|it| &accumulate["tensors"][it]["role"]), ["input", "inout", "output"]);
    assert!(programs["collatz"]["overruns"]["messages"][0].as_str().unwrap().contains("`collatz`"));
    assert!(filter["overruns"].is_null() && kinds(&programs["relax"]).len() > 3);
    Ok(())
}

#[test]
fn the_scalars_of_backward_are_those_of_launch() -> Result<()> {
    let program = recorded(with_gradient)?;
    let dispatches = program["steps"].as_array().unwrap().iter().filter_map(|step| step.get("dispatch"));
    let words = Vec::from_iter(dispatches.flat_map(|dispatch| dispatch["uniforms"].as_array().unwrap()));
    let count = |word: Value| words.iter().filter(|it| ***it == word).count();
    assert_eq!((count(json!("slope")), count(json!(0.5_f32.to_bits()))), (2, 0));

    let alone = |parameter| {
        recorded(|it| {
            let (x, mut dx, line) = (input(it, "x", 4)?, output(it, "dx", 4)?, Line { slope: 0.5, offset: 1 });
            it.scalars(&[("a", parameter)], || peaks::backward(it.device(), &x, 1, line, &x, Some(dx.as_view_mut())))
        })
    };
    // The gradient does not depend on the offset.
    assert_eq!(alone("line_offset")?["scalars"], json!({"a": {"dtype": "i32", "bits": 1}}));
    assert!(alone("radius").is_err_and(|error| error.to_string().contains("no radius")));
    Ok(())
}

#[test]
fn a_long_chain_takes_two_buffers_and_one_shader() -> Result<()> {
    let program = recorded(|program| {
        let mut x = input::<f32>(program, "x", 1000)?;
        for _ in 0..50 {
            x = x.as_view().to_tensor()?;
        }
        program.output("y", &x)
    })?;
    assert_eq!(
        (&program["buffers"], kinds(&program)),
        (&json!([{"bytes": 4000}, {"bytes": 4000}]), vec!["dispatch"; 50])
    );
    assert_eq!(program["steps"][0]["dispatch"]["shader"], program["steps"][49]["dispatch"]["shader"]);
    Ok(())
}

#[test]
fn launches_of_other_threads_count_and_prepared_ones_do_not() -> Result<()> {
    let program = recorded(|program| {
        let (device, x, mut y) = (program.device(), input(program, "x", 4)?, input(program, "y", 4)?);
        device.prepare(|| add::launch(device, &x, 1.0, &mut y))?;
        std::thread::scope(|scope| scope.spawn(|| add::launch(device, &x, 1.0, &mut y)).join().unwrap())
    })?;
    assert_eq!(kinds(&program), ["dispatch"]);
    Ok(())
}

#[test]
fn strides_follow_the_layout_and_the_view() -> Result<()> {
    let program = recorded(|program| {
        let x = Tensor::<[u8; 4]>::zeros(program.device(), [2, 3])?;
        program.input("x", x.permute([1, 0]))?;
        program.output("y", &Tensor::<f16>::zeros_in(program.device(), [1, 2, 5], Layout::ChannelsLast)?)
    })?;
    let described = |name: &str| ["dtype", "shape", "strides", "bytes"].map(|key| &program["tensors"][name][key]);
    assert_eq!(json!(described("x")), json!(["u8x4", [3, 2], [1, 3], 32]));
    assert_eq!(json!(described("y")), json!(["f16", [1, 2, 5], [10, 1, 2], 32]));
    assert_eq!(kinds(&program), ["clear"]);
    Ok(())
}

#[test]
fn mistakes_are_refused() {
    type Work = fn(&Recorder, &Tensor<f32>, &mut Tensor<f32>) -> Result<()>;
    let mistakes: [(&str, Work); 14] = [
        ("no other has", |program, _, _| input::<f32>(program, "x", 1).map(drop)),
        ("no name yet", |program, x, _| program.output("again", x)),
        ("all of a tensor", |program, _, y| program.output("y", y.slice(0, 1..))),
        ("all of a tensor", |program, _, y| program.output("y", y.slice(0, ..1).broadcast([4]))),
        ("another device", |program, _, _| program.output("y", &Tensor::<f32>::zeros(&Device::cpu(), [1])?)),
        ("before any launch writes", |program, x, _| program.input("y", &x.cast::<f16>()?)),
        ("number of outputs", |program, x, y| add::launch(program.device(), x, 1.0, y)),
        ("reading", |_, x, _| x.to_vec().map(drop)),
        ("over the limit of 268435456", |program, _, _| input::<f32>(program, "large", (1 << 26) + 1).map(drop)),
        ("that is launched", |it, x, y| it.scalars(&[("a", "typo")], || add::launch(it.device(), x, 1.0, y))),
        ("no radius", |it, x, y| it.scalars(&[("a", "radius")], || spread::launch(it.device(), x, 1, y))),
        ("loop of reductions", |it, x, y| it.scalars(&[("a", "turns")], || relax::launch(it.device(), x, 1, y))),
        ("not a scalar yet", |it, x, y| {
            it.scalars(&[("a", "times"), ("b", "times")], || add::launch(it.device(), x, 1.0, y))
        }),
        ("in other launches", |it, x, y| {
            let launch = |times| add::launch(it.device(), x, times, &mut *y);
            it.scalars(&[("a", "times")], || [1.0, 2.0].into_iter().try_for_each(launch))
        }),
    ];
    for (message, work) in mistakes {
        let made = recorded(|it| work(it, &input(it, "x", 4)?, &mut Tensor::zeros(it.device(), [4])?));
        assert!(made.as_ref().is_err_and(|error| error.to_string().contains(message)), "{message}: {made:?}");
    }
}

#[test]
fn a_failure_leaves_an_export_as_it_was() -> Result<()> {
    let (mut export, folder) = (sample()?, tempfile::tempdir().unwrap());
    export.write(&folder)?;
    let before = manifest_in(folder.path());
    assert!(export.add("filter", |program| output::<f32>(program, "y", 1).map(drop)).is_err());
    assert!(export.add("other", |program| output::<f32>(program, "y", 1)?.to_vec().map(drop)).is_err());
    export.write(&folder)?;
    assert!(matches!(export.write(folder.path().join("manifest.json")), Err(Error::NotSaved { .. })));
    assert_eq!(manifest_in(folder.path()), before);
    Ok(())
}
