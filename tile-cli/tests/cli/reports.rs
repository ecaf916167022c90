//! `tile bench`, `tune`, `explain`, `list` and `devices`. Without an adapter, the commands that
//! need one must say so.

use crate::{Folder, has_adapter};
use serde_json::{Value, json};
use std::process::Stdio;
use tile_core::Instance;

const NO_ADAPTER: &str = "no GPU adapter could be opened";

fn with_cases() -> Folder {
    let folder = Folder::new();
    let cases = json!([
        { "name": "pool", "suite": "windows", "op": "max_pool", "dtype": "f32", "shape": [2, 3, 8, 8],
          "layout": "channels_last", "kernel": [2, 2], "indices": true },
        { "name": "rows", "suite": "sums", "op": "mean", "dtype": "f32", "shape": [4, 16], "axes": [1] },
        { "name": "broken", "op": "mean", "dtype": "f32", "shape": [4], "axes": [1] },
    ]);
    folder.write("cases.json", cases.to_string());
    folder
}

fn instance(value: &Value) -> Instance {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn bench_reports_each_case_and_each_suite() {
    let folder = with_cases();
    let table = folder.succeeds("bench cases.json --filter pool --filter sums --no-tune --json out.json").stdout;
    assert!(["GB/s", "GFLOP/s", "× limit", "\nwindows ", "\nall "].iter().all(|part| table.contains(part)), "{table}");
    let report: Value = serde_json::from_slice(&folder.read("out.json")).unwrap();
    assert_eq!(report["cases"].as_object().unwrap().len(), 2);
    for (name, bytes) in [("pool", (384 + 2 * 96) * 4), ("rows", (64 + 4) * 4)] {
        let case = &report["cases"][name];
        assert_eq!(case["bytes"], bytes);
        assert!(case["us"].as_f64() > Some(0.0) && case["limit_us"].as_f64() > Some(0.0), "{case}");
        assert_eq!(case["roofline_us"], case["limit_us"]);
    }
    folder.fails("bench cases.json --filter nothing", "no case in cases.json has nothing in its name or suite");
}

#[test]
fn bench_shows_the_roofline_where_arithmetic_takes_longer_than_memory() {
    let folder = Folder::new();
    let case =
        json!([{ "name": "product", "op": "matmul", "dtype": "f32", "shape": [10, 20], "other_shape": [20, 30] }]);
    folder.write("cases.json", case.to_string());
    folder.succeeds("bench cases.json --device cpu --peak 1e-6 --json out.json");
    let report: Value = serde_json::from_slice(&folder.read("out.json")).unwrap();
    assert_eq!(report["cases"]["product"]["roofline_us"], 6000.0);
    folder.fails("bench cases.json --peak 0", "--peak must be a number above 0");
}

#[test]
fn bench_times_every_instance_that_fits() {
    let (folder, command) =
        (with_cases(), "bench cases.json --filter rows --schedule split --all-instances --json out.json");
    if !has_adapter() {
        return folder.fails(command, NO_ADAPTER);
    }
    folder.succeeds(command);
    let case = &serde_json::from_slice::<Value>(&folder.read("out.json")).unwrap()["cases"]["rows"];
    assert_eq!(instance(&case["instance"]).schedule().lowering(), tile_core::Lowering::Split);
    let fitting = &folder.json("explain cases.json --filter rows")["cases"]["rows"]["alternatives"];
    assert_eq!(case["instances"].as_object().unwrap().len(), fitting.as_array().unwrap().len());
}

#[test]
fn tune_keeps_its_winners() {
    let (folder, command) = (with_cases(), "tune cases.json --filter rows --cache winners --budget 0.5");
    if !has_adapter() {
        return folder.fails(command, NO_ADAPTER);
    }
    let first = folder.json(command);
    assert_eq!(instance(&first["cases"]["rows"]["instance"]).kernel(), "mean");
    assert!(folder.path("winners").exists());
    assert_eq!(folder.json(command), first);
}

#[test]
fn a_winner_that_is_not_saved_is_reported() {
    let folder = Folder::new();
    let case = |name| json!({ "name": name, "op": "sum", "dtype": "f32", "shape": [4] });
    folder.write("cases.json", json!([case("first"), case("alike")]).to_string());
    let arguments = "cases.json --cache cases.json/winners --budget 0.001";
    if !has_adapter() {
        return folder.fails(&format!("tune {arguments}"), NO_ADAPTER);
    }
    let outcome = folder.tile(&format!("tune {arguments}"));
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), ""), "{outcome:#?}");
    for name in ["first", "alike"] {
        assert!(outcome.stderr.contains(&format!("{name}: cannot write cases.json/winners: ")), "{outcome:#?}");
    }
    let notice = folder.succeeds(&format!("bench {arguments} --filter first")).stderr;
    assert!(notice.contains("no winner is kept for first: cannot write cases.json/winners: "), "{notice}");
}

#[test]
fn explain_names_the_instance_and_shows_its_wgsl() {
    let (folder, command) =
        (with_cases(), "explain avg_pool --kernel 5 --stride 1 --shape 1,2,16,16 --schedule staged");
    if !has_adapter() {
        return folder.fails(command, NO_ADAPTER);
    }
    let case = &folder.json(command)["cases"]["avg_pool"];
    assert_eq!(instance(&case["instance"]).schedule().lowering(), tile_core::Lowering::Staged);
    assert!(case["wgsl"].as_str().unwrap().contains("@compute"));
    let outcome = folder.tile("explain cases.json --no-wgsl");
    assert!(outcome.stdout.contains("mean/f32/") && !outcome.stdout.contains("@compute"), "{outcome:#?}");
    assert!(outcome.status == Some(1) && outcome.stderr.contains("broken: axis is 1"), "{outcome:#?}");
}

#[test]
fn explain_shows_every_module_and_lists_alternatives_on_request() {
    // So many parts take a second dispatch.
    let (folder, command) = (with_cases(), "explain cases.json --filter rows --schedule split:threads=64,parts=64");
    if !has_adapter() {
        return folder.fails(command, NO_ADAPTER);
    }
    let case = &folder.json(command)["cases"]["rows"];
    let modules = case["modules"].as_array().unwrap();
    assert!(modules.len() > 1 && modules.contains(&case["wgsl"]), "{case}");
    let text = folder.succeeds(command).stdout;
    assert!(modules.iter().all(|module| text.contains(module.as_str().unwrap().trim_end())), "{text}");

    let lines = |flags: &str| -> Vec<String> {
        let text = folder.succeeds(&format!("{command} --no-wgsl {flags}")).stdout;
        text.trim_end().lines().skip(1).map(str::to_owned).collect()
    };
    let (brief, long) = (lines(""), lines("--alternatives"));
    assert!(brief[0].ends_with(case["instance"].as_str().unwrap()), "{brief:#?}");
    assert!(brief[1].ends_with(case["reason"].as_str().unwrap()), "{brief:#?}");
    assert_eq!(long.len(), brief.len() + case["alternatives"].as_array().unwrap().len());
}

#[test]
fn list_filters_instances() {
    let folder = Folder::new();
    let names = folder.succeeds("list max_pool/ --dtype f16 --lowering staged").stdout;
    assert!(names.lines().all(|name| name.starts_with("max_pool/f16/") && name.contains("/staged")), "{names}");
    assert!(folder.json("list").as_array().unwrap().len() > names.lines().count());
    folder.fails("list no_such_kernel", "nothing matches");
}

#[test]
fn every_listed_adapter_can_be_chosen() {
    let folder = Folder::new();
    let report = folder.json("devices");
    let adapters = report["adapters"].as_array().unwrap();
    assert_eq!(!adapters.is_empty(), has_adapter());
    for adapter in adapters {
        let run = folder.json(&format!("run sum --shape 4 --adapter {}", adapter["index"]));
        assert!(run["device"].as_str().unwrap().contains(adapter["name"].as_str().unwrap()), "{run}");
        assert_eq!(run["y"]["values"], json!([6.0]));
    }
}

#[test]
fn every_command_has_an_example_in_its_help() {
    let folder = Folder::new();
    for command in ["", "run", "batch", "bench", "tune", "explain", "list", "devices"] {
        let help = folder.succeeds(&format!("{command} --help")).stdout;
        assert!(help.contains(&format!("\n  tile {command}")), "{help}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::new();
    let mut command = folder.command("run transpose --shape 300,300 --json --device cpu");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn verbose_says_where_the_work_runs() {
    let folder = Folder::new();
    assert!(folder.succeeds("run sum --shape 4 --verbose").stderr.contains("note: running on "));
    assert!(!folder.succeeds("run sum --shape 4").stderr.contains("note: "));
}

#[test]
fn the_macros_module_for_a_small_pool_is_under_200_lines() {
    let (folder, command) = (Folder::new(), "explain avg_pool --kernel 3 --stride 2 --padding 1 --json --shape");
    if !has_adapter() {
        return folder.fails(&format!("{command} 1,1,8,8"), NO_ADAPTER);
    }
    for shape in ["8,64,112,112", "1,3,31,31", "1,3,31,31 --dtype f16"] {
        let output = folder.command(&format!("{command} {shape}")).env("TILE_SIMPLIFY", "0").output().unwrap();
        let explained: Value = serde_json::from_slice(&output.stdout).unwrap();
        let wgsl = explained["cases"]["avg_pool"]["wgsl"].as_str().unwrap();
        assert!(
            wgsl.contains("const RANK = ") && wgsl.lines().count() < 200,
            "{} lines:\n{wgsl}",
            wgsl.lines().count()
        );
    }
}
