//! The `tile` command: runs, checks and times tile's operators.

#![forbid(unsafe_code)]

mod array;
mod case;
mod commands;
mod device;
mod files;
mod operators;
mod output;
#[cfg(test)]
mod rule_table;
mod tensor;

use clap::Parser;
use std::io;
use std::process::ExitCode;

/// Runs, checks and times tile's operators
#[derive(Parser)]
#[command(
    name = "tile",
    version,
    after_help = "\
Examples:
  tile run avg_pool --kernel 3 --stride 2 --padding 1 --shape 1,1,6,6
  tile run mean --axes 0 -i x.npy -o y.npy
  tile explain max_pool --kernel 3 --shape 8,64,112,112 --dtype f16
  tile bench cases.json"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,

    /// Say which adapter is chosen, and each pipeline that is built
    #[arg(short, long, global = true)]
    verbose: bool,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    if cli.verbose {
        output::show_log();
    }
    cli.command.run().unwrap_or_else(|error| {
        // A reader such as `head` has seen all that it wants.
        if is_broken_pipe(&error) {
            return ExitCode::SUCCESS;
        }
        output::warn(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
