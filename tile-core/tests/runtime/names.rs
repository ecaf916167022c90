//! Seeded properties of the parsers of schedules and of instance names.

use fastrand::Rng;
use std::fmt::{Debug, Display};
use std::str::FromStr;
use tile_core::{Error, Instance, Lowering, Schedule};

const SIZES: [&str; 10] = ["threads", "run", "chunk", "lanes", "parts", "block", "rows", "width", "height", "depth"];
const SCRAPS: [&str; 14] =
    ["", "/", ":", ",", "=", "0", "-", "+", " ", "\n", "é", "65537", "99999999999999999999", "run=2"];

/// The settings of a schedule as it prints them.
fn settings(rng: &mut Rng) -> Vec<String> {
    let mut settings = Vec::new();
    for name in SIZES {
        if name == "threads" || rng.bool() {
            let most = 1 << rng.u32(1..=16);
            settings.push(format!("{name}={}", rng.u32(2..=most)));
        }
    }
    settings
}

fn schedule(rng: &mut Rng) -> String {
    let lowering = rng.choice(Lowering::ALL).unwrap();
    if rng.u8(..8) == 0 { lowering.to_string() } else { format!("{lowering}:{}", settings(rng).join(",")) }
}

fn instance(rng: &mut Rng) -> String {
    let dtypes = rng.choice(["f32", "bf16", "u8,f16", "i32,u32,f32"]).unwrap();
    let traits = rng.choice(["map,values,private", "max,indices,propagate,shared"]).unwrap();
    format!("größe_2/{dtypes}/{traits}/{}", schedule(rng))
}

fn mutated(rng: &mut Rng, text: &str) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..rng.u8(1..4) {
        let start = rng.usize(..=letters.len());
        let end = letters.len().min(start + rng.usize(..4));
        letters.splice(start..end, rng.choice(SCRAPS).unwrap().chars());
    }
    letters.into_iter().collect()
}

/// A text from `generate` prints as it was written. One that is mutated is refused, or survives printing.
fn check<T: FromStr<Err = Error> + Display + Debug + PartialEq>(generate: fn(&mut Rng) -> String) {
    let (mut rng, mut accepted) = (Rng::with_seed(1), 0);
    for _ in 0..2000 {
        let text = generate(&mut rng);
        assert_eq!(text.parse::<T>().map(|parsed| parsed.to_string()).as_ref(), Ok(&text));
        let text = mutated(&mut rng, &text);
        match text.parse::<T>() {
            Ok(parsed) => {
                assert_eq!(parsed.to_string().parse(), Ok(parsed), "{text:?}");
                accepted += 1;
            }
            Err(error) => assert!(matches!(error, Error::Argument { .. }), "{text:?}: {error}"),
        }
    }
    assert!((20..1980).contains(&accepted), "{accepted} mutants were accepted");
}

#[test]
fn a_schedule_survives_printing_or_is_refused() {
    check::<Schedule>(schedule);
}

#[test]
fn an_instance_survives_printing_or_is_refused() {
    check::<Instance>(instance);
}

#[test]
fn settings_may_come_in_any_order() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..200 {
        let mut settings = settings(&mut rng);
        let printed = format!("staged:{}", settings.join(","));
        rng.shuffle(&mut settings);
        assert_eq!(format!("staged:{}", settings.join(",")).parse::<Schedule>().unwrap().to_string(), printed);
    }
}
