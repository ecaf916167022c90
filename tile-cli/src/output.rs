//! What the commands print.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::fmt::Display;
use std::io::{self, Write};

/// `println!` that gives an error where that would panic, as when a pipe is closed.
macro_rules! say {
    ($($argument:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($argument)*)))
    };
}

pub(crate) use say;

/// A line on standard error. If that fails there is nowhere left to say so.
pub fn warn(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

pub fn note(text: impl Display) {
    warn(format_args!("note: {text}"));
}

/// Sends the library's log records to standard error.
pub fn show_log() {
    struct Logger;

    impl log::Log for Logger {
        fn enabled(&self, metadata: &log::Metadata) -> bool {
            metadata.target().starts_with("tile_")
        }

        fn log(&self, record: &log::Record) {
            if self.enabled(record.metadata()) {
                note(record.args());
            }
        }

        fn flush(&self) {}
    }

    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
}

pub fn say_json(value: &serde_json::Value) -> io::Result<()> {
    say!("{value:#}")
}

/// A bar on standard error, which is drawn only on a terminal.
pub fn progress(steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("the template is valid");
    ProgressBar::new(steps as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// `a, b or c`.
pub fn one_of(choices: impl IntoIterator<Item: Display>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.to_string()).collect();
    match choices.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => choices.concat(),
    }
}
