//! What the rule chooses for the benchmarks on an H100. A change to the table calls for timing its rows there.

use crate::case::read_cases;
use std::fmt::Write;
use std::path::Path;

#[test]
fn the_rule_keeps_its_choices_for_an_h100() -> anyhow::Result<()> {
    let (plain, with_units) = (tile_core::__private::dry_h100()?, tile_core::__private::dry_h100_with_matrix_units()?);
    let mut table = format!("{:52} dispatches  the schedule of each pass\n", "workload");
    for file in [
        "workloads.json",
        "shapes.json",
        "long_windows.json",
        "few_channels.json",
        "products.json",
        "odd_products.json",
        "scans.json",
        "gradients.json",
    ] {
        let device = if file.contains("products") { &with_units } else { &plain };
        for entry in read_cases(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches").join(file), &[])? {
            let case = entry.case?;
            let (launched, launches) = tile_core::explain(|| case.run_on_zeros(device));
            launched?;
            let dispatches: usize = launches.iter().map(|launch| launch.dispatches).sum();
            let passes: Vec<_> = launches.iter().flat_map(|launch| &launch.passes).map(ToString::to_string).collect();
            writeln!(table, "{:52} {dispatches:10}  {}", entry.name, passes.join("  "))?;
        }
    }
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("rule_table", table);
    });
    Ok(())
}
