//! The table and the JSON that `tile bench` gives.

use crate::output::say;
use serde_json::{Map, Value, json};
use std::io;

/// One case's figures. Times are microseconds a launch.
pub struct Row {
    pub name: String,
    pub suite: String,
    pub us: f64,
    pub limit_us: f64,
    /// The larger of that and the time of its multiply-adds.
    pub roofline_us: f64,
    pub bytes: u64,
    pub flops: f64,
    pub instance: String,
    /// Every instance that fits, fastest first, if they were asked for.
    pub instances: Option<Vec<(String, f64)>>,
}

pub struct Report {
    device: String,
    name_width: usize,
    rows: Vec<Row>,
}

impl Report {
    /// Prints the heading.
    pub fn start(device: String, name_width: usize, limit: &str) -> io::Result<Self> {
        say!("{device}\nlimit: {limit}\n")?;
        say!(
            "{:name_width$} {:>10} {:>8} {:>8} {:>7} {:>10}  instance",
            "case",
            "µs",
            "GB/s",
            "GFLOP/s",
            "× limit",
            "× roofline"
        )?;
        Ok(Self { device, name_width, rows: Vec::new() })
    }

    /// Prints the row.
    pub fn push(&mut self, row: Row) -> io::Result<()> {
        let line = |name: &str, us: f64, instance: &str| {
            let (bandwidth, speed, ratio) = (row.bytes as f64 / us / 1e3, row.flops / us / 1e3, us / row.limit_us);
            let roofline =
                if row.roofline_us > row.limit_us { format!("{:.2}", us / row.roofline_us) } else { String::new() };
            say!(
                "{name:0$} {us:10.2} {bandwidth:8.1} {speed:8.1} {ratio:7.2} {roofline:>10}  {instance}",
                self.name_width
            )
        };
        line(&row.name, row.us, &row.instance)?;
        for (instance, us) in row.instances.iter().flatten() {
            line("", *us, instance)?;
        }
        self.rows.push(row);
        Ok(())
    }

    /// Prints the geometric mean of the ratios to the limit, by suite and over all.
    pub fn summarise(&self) -> io::Result<()> {
        let mut suites: Vec<_> = self.rows.iter().map(|row| &row.suite).filter(|suite| !suite.is_empty()).collect();
        suites.sort();
        suites.dedup();
        if !self.rows.is_empty() {
            say!(
                "\n{:1$} {2:>6} {3:>24} {4:>6}",
                "suite",
                self.name_width,
                "cases",
                "× limit, geometric mean",
                "worst"
            )?;
        }
        for suite in suites.into_iter().map(Some).chain((!self.rows.is_empty()).then_some(None)) {
            let rows = self.rows.iter().filter(|row| suite.is_none_or(|suite| row.suite == *suite));
            let ratios: Vec<_> = rows.map(|row| row.us / row.limit_us).collect();
            let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
            let worst = ratios.iter().copied().fold(0.0, f64::max);
            let (name, cases) = (suite.map_or("all", String::as_str), ratios.len());
            say!("{name:0$} {cases:6} {mean:24.3} {worst:6.2}", self.name_width)?;
        }
        Ok(())
    }

    pub fn to_json(&self) -> Value {
        let rounded = |us: f64| (us * 1e3).round() / 1e3;
        let case = |row: &Row| {
            let (us, limit_us) = (rounded(row.us), rounded(row.limit_us));
            let mut case = json!({ "us": us, "limit_us": limit_us, "bytes": row.bytes, "instance": row.instance });
            case["roofline_us"] = rounded(row.roofline_us).into();
            if let Some(instances) = &row.instances {
                case["instances"] = instances.iter().map(|(name, us)| (name.clone(), rounded(*us))).collect();
            }
            (row.name.clone(), case)
        };
        json!({ "device": self.device, "cases": self.rows.iter().map(case).collect::<Map<_, _>>() })
    }
}
