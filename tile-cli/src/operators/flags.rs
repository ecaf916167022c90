//! The table as subcommands: `avg_pool --kernel 3 --stride 2`.

use super::options::{BIAS, FILTER_SHAPE, GRADIENTS, Key, Kind, Options};
use super::{GRAD, OPERATORS, Operator};
use anyhow::ensure;
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command};
use serde_json::Value;
use tile_core::Shape;

/// An operator that was named on the command line, and its options.
pub struct Invocation {
    pub operator: &'static Operator,
    options: Options,
}

impl Invocation {
    /// Sets the option that asks for an input, which a file gives.
    pub fn add_input(&mut self, name: &str, shape: Shape) -> anyhow::Result<()> {
        let (key, value) = match name {
            GRAD => (GRADIENTS.name.to_owned(), Value::Bool(true)),
            _ if name == BIAS.name => (name.to_owned(), Value::Bool(true)),
            _ => (format!("{name}_shape"), shape.to_vec().into()),
        };
        ensure!(
            name != GRAD || self.operator.keys.iter().any(|it| it.name == key),
            "{} has no gradients",
            self.operator.name
        );
        let given = self.options.0.entry(&key).or_insert(value.clone());
        ensure!(*given == value, "{key} is {given}, but must be {value} for the file of --{name}");
        Ok(())
    }

    /// The options for an input of this rank. One size stands for all axes: as many as the other
    /// options have, or else as the weight or the input has after batch and channels.
    pub fn options(&self, rank: usize) -> Options {
        let lists = || {
            self.operator.keys.iter().filter_map(|key| match (key.kind, self.options.0.get(key.name)) {
                (Kind::Sizes(per_axis), Some(Value::Array(sizes))) => Some((key.name, per_axis, sizes)),
                _ => None,
            })
        };
        let listed = lists().find(|(.., sizes)| sizes.len() > 1).map(|(_, per_axis, sizes)| sizes.len() / per_axis);
        let rank = self.options.0.get(FILTER_SHAPE.name).and_then(Value::as_array).map_or(rank, Vec::len);
        let axes = listed.unwrap_or(rank.saturating_sub(2).max(1));
        let mut options = self.options.clone();
        for (name, per_axis, sizes) in lists().filter(|(.., sizes)| sizes.len() == 1) {
            options.0.insert(name.into(), vec![sizes[0].clone(); axes * per_axis].into());
        }
        options
    }
}

fn flag_name(key: &Key) -> String {
    // `--bias` names a file.
    if key.name == BIAS.name { "with-bias".into() } else { key.name.replace('_', "-") }
}

fn flag(key: &Key) -> Arg {
    let arg = Arg::new(flag_name(key)).long(flag_name(key)).help(key.help).help_heading(None);
    let number = |name| arg.clone().value_name(name).allow_hyphen_values(true);
    match key.kind {
        Kind::Sizes(_) | Kind::Extents | Kind::Axes => number("N,..").value_parser(|text: &str| {
            text.split(',').map(|entry| entry.trim().parse::<i64>()).collect::<Result<Value, _>>()
        }),
        Kind::Integer | Kind::Count => number("N").value_parser(|text: &str| text.parse::<i64>().map(Value::from)),
        Kind::Number => number("X").value_parser(|text: &str| text.parse::<serde_json::Number>().map(Value::from)),
        Kind::Text => arg.value_name("TEXT").value_parser(|text: &str| text.parse::<String>().map(Value::from)),
        Kind::Names => arg.value_name("NAME,..").value_parser(|text: &str| {
            text.split(',').map(|entry| entry.trim().parse::<String>()).collect::<Result<Value, _>>()
        }),
        Kind::Flag => {
            let arg = arg.value_name("true|false").num_args(0..=1).default_missing_value("true");
            arg.value_parser(|text: &str| match text {
                "true" | "1" => Ok(Value::Bool(true)),
                "false" | "0" => Ok(Value::Bool(false)),
                _ => Err("it must be true or false"),
            })
        }
    }
}

impl clap::Subcommand for Invocation {
    fn augment_subcommands(command: Command) -> Command {
        let subcommand = |operator: &Operator| {
            Command::new(operator.name).about(operator.summary).args(operator.keys.iter().map(flag))
        };
        let command = command.subcommand_value_name("OPERATOR").subcommand_help_heading("Operators");
        command.disable_help_subcommand(true).subcommands(OPERATORS.iter().map(subcommand))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Operator::named(name).is_ok()
    }
}

impl clap::FromArgMatches for Invocation {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (name, matches) = matches.subcommand().ok_or_else(|| clap::Error::new(ErrorKind::MissingSubcommand))?;
        let operator = Operator::named(name).map_err(|error| clap::Error::raw(ErrorKind::InvalidSubcommand, error))?;
        let given = |key: &Key| Some((key.name.to_owned(), matches.get_one::<Value>(&flag_name(key))?.clone()));
        Ok(Self { operator, options: Options(operator.keys.iter().filter_map(given).collect()) })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|invocation| *self = invocation)
    }
}
