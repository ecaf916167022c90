//! Whatever it is given, the front end answers with an error or with valid WGSL.
//!
//! `TILE_MUTANTS` (default 4,000) and `TILE_FIRST_SEED` choose the mutants.

#[path = "../generator/mod.rs"]
mod generator;

use fastrand::Rng;
use generator::Program;
use proc_macro2::{Group, TokenStream, TokenTree};
use rayon::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{fs, thread};

/// What rustc gives a macro.
const STACK: usize = 8 << 20;

const FRAGMENTS: &[&str] = &[
    "0",
    "1",
    "-1",
    "31",
    "64",
    "2147483648",
    "0xffff_ffff_u32",
    "i32::MIN",
    "i64::MAX",
    "1_usize",
    "7_u8",
    "OUTSIDE",
    "OUTSIDE[1]",
    "0..OUTSIDE",
    "(OUTSIDE as i32)",
    "0.0",
    "1e38",
    "1e-42",
    "f32::NAN",
    "f32::INFINITY",
    "true",
    "false",
    "None",
    "Some(1)",
    "()",
    "[]",
    "(1, 2)",
    "[1; 1024]",
    "0..3",
    "0..30",
    "return",
    "break",
    "continue",
    "|v| v",
    "|a, b| a",
    "f32::max",
    "helper",
    "helper(1.0)",
    "splat(1)",
    "splat(0.5)",
    "Nan::Ignore",
    "Border::Wrap",
    "One",
    "Tap",
    "Rank<0>",
    "Whole",
    "Grid",
    "InOut",
    "T",
    "T::Acc",
    "u8",
    "f16",
    "i64",
    "bool",
    "_",
    "dbg!()",
    "+",
    "-",
    "/",
    "%",
    "<<",
    "&",
    "==",
    "<",
    "&&",
    "=",
    "+=",
];

const METHODS: &[&str] = &[
    "load",
    "store",
    "full",
    "coord",
    "windows",
    "around",
    "taps",
    "gather",
    "sum",
    "max",
    "argmin",
    "reduce",
    "map",
    "zip",
    "unzip",
    "cast",
    "to",
    "select",
    "at",
    "count",
    "border",
    "max_with",
    "abs",
    "powf",
    "clamp",
    "sqrt",
    "eq",
    "powi",
    "pow",
    "atan2",
    "sin_cos",
    "rem_euclid",
    "checked_add",
    "saturating_neg",
    "to_le_bytes",
    "rotate_left",
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// An item, and the attribute's arguments if it is a kernel. The items that a kernel names may come before it.
#[derive(Clone)]
struct Source(Option<String>, String);

/// Whether it compiled, or else the message. An error is a fault of the compiler's.
fn expand(attribute: Option<TokenStream>, item: TokenStream) -> Result<Result<(), String>, String> {
    let expand = || match attribute {
        // The macro would only ask rustc for the other items.
        Some(attribute) if item.to_string().contains("[tile_fn]") || item.to_string().contains("TileValue") => {
            tile_compiler::compile(attribute, item)
                .map_or_else(|error| error.into_compile_error(), |_| TokenStream::new())
        }
        Some(attribute) => tile_compiler::expand_kernel(attribute, item, "tile_core"),
        None => tile_compiler::expand_function(TokenStream::new(), item, "tile_core"),
    };
    let text = catch_unwind(AssertUnwindSafe(expand)).map_err(|_| "it panicked")?.to_string();
    match text.split_once("compile_error").map(|(_, rest)| String::from_iter(rest.chars().take(1000))) {
        Some(message) if message.contains("bad shader") => Err(message),
        Some(message) => Ok(Err(message)),
        None => Ok(Ok(())),
    }
}

/// The kernels and helpers of the other tests: they have what generated programs lack.
fn written_sources() -> Vec<Source> {
    let files = ["src", "tests", "tests/ui"].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let mut paths = Vec::from_iter(files.map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
    paths.sort();
    let mut sources = Vec::new();
    for path in paths {
        let tokens = Vec::from_iter(fs::read_to_string(path).unwrap().parse::<TokenStream>().unwrap());
        let is_body = |token: &TokenTree| token.to_string().starts_with('{');
        for (index, token) in tokens.iter().enumerate() {
            let attribute = match token.to_string().replace(' ', "").as_str() {
                "[tile_fn]" => None,
                text if let Some(rest) = text.strip_prefix("[tile_kernel") => {
                    Some(rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(")]")).unwrap_or("").to_owned())
                }
                _ => continue,
            };
            if let Some(length) = tokens[index..].iter().position(is_body) {
                let item = TokenStream::from_iter(tokens[index + 1..=index + length].iter().cloned());
                sources.push(Source(attribute, item.to_string()));
            }
        }
    }
    sources
}

fn all_tokens(stream: TokenStream, tokens: &mut Vec<TokenTree>) {
    for token in stream {
        if let TokenTree::Group(group) = &token {
            all_tokens(group.stream(), tokens);
        }
        tokens.push(token);
    }
}

/// Changes the token that `countdown` others come before. It mostly puts like for like, so that the
/// mutant still parses.
fn mutate(stream: TokenStream, countdown: &mut Option<usize>, others: &[TokenTree], rng: &mut Rng) -> TokenStream {
    let mut tokens: Vec<TokenTree> = Vec::new();
    for token in stream {
        let is_chosen = *countdown == Some(0);
        *countdown = countdown.and_then(|count| count.checked_sub(1));
        let alike = others.iter().filter(|other| match (other, &token) {
            (TokenTree::Group(a), TokenTree::Group(b)) => a.delimiter() == b.delimiter(),
            _ => std::mem::discriminant(*other) == std::mem::discriminant(&token),
        });
        let is_method = matches!(tokens.last(), Some(TokenTree::Punct(dot)) if dot.as_char() == '.');
        let parsed = |text: Option<&&str>| text.unwrap().parse::<TokenStream>().unwrap();
        match (is_chosen.then(|| rng.u8(..10)), &token) {
            (None, TokenTree::Group(group)) => {
                tokens.push(Group::new(group.delimiter(), mutate(group.stream(), countdown, others, rng)).into());
            }
            (None, _) => tokens.push(token),
            (Some(0), _) => {}
            (Some(_), TokenTree::Ident(_)) if is_method => tokens.extend(parsed(rng.choice(METHODS))),
            (Some(1..=4), TokenTree::Group(group)) => {
                tokens.push(Group::new(group.delimiter(), parsed(rng.choice(FRAGMENTS))).into());
            }
            (Some(1..=4), _) => tokens.extend(parsed(rng.choice(FRAGMENTS))),
            _ => tokens.extend(rng.choice(Vec::from_iter(alike)).cloned()),
        }
    }
    TokenStream::from_iter(tokens)
}

fn try_mutant(seed: u64, Source(attribute, item): &Source) -> Result<bool, String> {
    let (mut rng, mut item, mut others) = (Rng::with_seed(seed), item.parse::<TokenStream>().unwrap(), Vec::new());
    all_tokens(item.clone(), &mut others);
    for _ in 0..rng.choice([1, 1, 1, 2, 3]).unwrap() {
        item = mutate(item, &mut rng.choice(0..others.len()), &others, &mut rng);
    }
    let answer = expand(attribute.as_ref().map(|attribute| attribute.parse().unwrap()), item.clone());
    answer.map(|answer| answer.is_ok()).map_err(|fault| format!("seed {seed}: {fault}\n{attribute:?}\n{item}\n"))
}

#[test]
fn mutants_get_an_error_or_valid_wgsl() {
    let generated = Program::seeds(0, 200)
        .take(216)
        .map(Program::new)
        .map(|program| Source(Some(program.attribute), program.items + &program.function));
    let sources = [written_sources(), generated.collect()].concat();
    let (first, count) = (setting("TILE_FIRST_SEED", 0), setting("TILE_MUTANTS", 4000));
    let answer = |seed| {
        let answer = try_mutant(seed, &sources[seed as usize % sources.len()]);
        proc_macro2::extra::invalidate_current_thread_spans();
        answer.inspect_err(|fault| println!("{fault}"))
    };
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK).build().unwrap();
    let answers: Vec<_> = pool.install(|| (first..first + count).into_par_iter().map(answer).collect());
    let compiled = answers.iter().filter(|answer| **answer == Ok(true)).count();
    println!("{compiled} of {count} mutants compiled");
    assert_eq!(answers.iter().filter(|answer| answer.is_err()).count(), 0);
    assert!(compiled as u64 >= count / 100, "so few mutants compile that the later stages go untested");
}

/// The message for a kernel with this body, if there is one.
fn message_for(body: String) -> Option<String> {
    let item = format!(
        "fn large<A: Whole, B: Whole>(x: In<f32, (A, B)>, n: i32, out: Out<f32, (A, B)>) {{ let mut y = x.load(); {body}; out.store(y); }}"
    );
    let answer = move || expand(Some(TokenStream::new()), item.parse().unwrap()).unwrap().err();
    thread::Builder::new().stack_size(STACK).spawn(answer).unwrap().join().unwrap()
}

#[test]
fn what_would_exhaust_the_stack_or_the_author_is_refused() {
    let nested = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(2000), close.repeat(2000));
    let arms = String::from_iter((0..5000).map(|arm| format!("{arm} => {arm}.0, ")));
    let bodies = [
        format!("y = {}", nested("(", "y", ")")),
        format!("y = {}", nested("{", "y", "}")),
        format!("y = {}", nested("-", "y", "")),
        format!("y = {}", nested("", "y", " + y + y + y")),
        format!("y = {}", nested("", "y", ".abs().abs()")),
        format!("let f = {}", nested("|a, b| ", "1", "")),
        format!("let z: {} = 1", nested("Option<A, ", "f32", ">")),
        format!("y *= {}", nested("if n == 0 { 1.0 } else ", "{ 2.0 }", "")),
        format!("y *= match n {{ {arms} _ => 0.0 }}"),
        format!("let f = |v| v; {} y = y.map(f)", "let f = |v| f(v) + f(v);".repeat(60)),
        format!("let a = 1.0; {}", "let a = (a, a);".repeat(60)),
        format!("{} y *= 2.0", "let f = |v: f32| v;".repeat(20_000)),
        "let f = |f| f(f); f(f)".to_owned(),
        "for _ in 0..1000 { for _ in 0..1000 { for _ in 0..1000 {} } }".to_owned(),
        "let a = [[1.0; 1000]; 4]; for i in [0; 1000] { for _ in 0..8 { if n == i { y *= 2.0; } } }".to_owned(),
        "for _ in [0; 1000] { y -= y.sum::<A>(); y -= y.sum::<B>(); }".to_owned(),
        "for i in 0..1000 { y -= y.max::<A>() * [1.0, 2.0][i % 2]; }".to_owned(),
        format!("{} y *= 2.0; {}", "for _ in 0..2 {".repeat(40), "}".repeat(40)),
        format!("{} y *= 2; {}", "for _ in 0..2 {".repeat(14), "}".repeat(14)),
    ];
    for body in bodies {
        let start = String::from_iter(body.chars().take(60));
        assert!(message_for(body).is_some(), "this compiled: {start}");
    }
}

#[test]
fn long_but_reasonable_bodies_compile() {
    let arms = String::from_iter((0..100).map(|arm| format!("{arm} => {arm}.0, ")));
    let bodies = [
        format!("y = y{}", " + y * 0.5".repeat(60)),
        format!("y *= match n {{ {arms} _ => 0.0 }}"),
        format!("const K: [f32; 1024] = [{}]; for k in K {{ y = y * 0.5 + k; }}", "-1.0, ".repeat(1024)),
        format!("const K: [f32; 625] = [{}]; for i in 0..625 {{ y += K[i]; }}", "0.5, ".repeat(625)),
        "let w = x.around([3, 3]); for i in -3..=3 { for j in -3..=3 { y += w.at([i, j]); } }".to_owned(),
        "for _ in [0; 10] { y /= y.sum::<A>(); y /= y.sum::<B>(); }".to_owned(),
        "for _ in 0..16_384 { y /= y.sum::<A>(); y /= y.sum::<B>(); }".to_owned(),
        format!("{} y *= 2.0; {}", "for _ in 0..2 {".repeat(14), "}".repeat(14)),
        "for _ in 0..20 { for i in 0..1000 { if i == 2 { break; } y *= 2.0; } }".to_owned(),
        "for i in 0..9 { y += [1.0; 9][i]; }".repeat(100),
    ];
    for body in bodies {
        assert_eq!(message_for(body), None);
    }
}
