//! Looks for `type Name = ..;` in the crate's source files. That knows nothing of modules or `cfg`, so it is only a guess.

use crate::front::narrow::Narrow;
use crate::front::types;
use proc_macro2::{Ident, Span};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};
use syn::{Type, parse_quote_spanned};

/// Of aliases of aliases, which may form a ring.
const MAX_DEPTH: usize = 8;
/// A folder is looked through for changes no more often, however many kernels the crate has.
const BETWEEN_WALKS: Duration = Duration::from_millis(250);

/// A `type`, a `struct` or an `enum`.
struct Declaration {
    name: String,
    line: usize,
    /// What it stands for, if it is an alias.
    meaning: Option<String>,
}

/// The numbers that a name stands for. `root` is the path of `tile-core`.
pub fn meaning_of(name: &Ident, root: &syn::Path) -> Option<Type> {
    Search { file: name.span().local_file()?, span: name.span(), root }.named(&name.to_string(), 0)
}

struct Search<'a> {
    /// Where the name is used.
    file: PathBuf,
    span: Span,
    root: &'a syn::Path,
}

impl Search<'_> {
    fn named(&self, name: &str, depth: usize) -> Option<Type> {
        let (number, root) = (Ident::new(name.trim_start_matches("r#"), self.span), self.root);
        match name {
            "f16" | "bf16" => Some(parse_quote_spanned!(self.span=> #root::#number)),
            "f32" | "f64" | "i32" | "u32" | "i64" | "u64" | "usize" | "bool" => Some(syn::parse_quote!(#number)),
            _ if Narrow::from_name(name).is_some() => Some(syn::parse_quote!(#number)),
            _ if depth == MAX_DEPTH => None,
            _ => self.in_numbers(&syn::parse_str(&self.text_of(name)?).ok()?, depth + 1),
        }
    }

    fn in_numbers(&self, ty: &Type, depth: usize) -> Option<Type> {
        match ty {
            Type::Path(named) => self.named(&types::last_name(&named.path), depth),
            Type::Array(syn::TypeArray { elem, len: syn::Expr::Lit(length), .. }) => {
                let item = self.in_numbers(elem, depth)?;
                Some(parse_quote_spanned!(self.span=> [#item; #length]))
            }
            Type::Tuple(tuple) => {
                let fields = tuple.elems.iter().map(|it| self.in_numbers(it, depth)).collect::<Option<Vec<_>>>()?;
                Some(parse_quote_spanned!(self.span=> (#(#fields,)*)))
            }
            _ => None,
        }
    }

    /// By the nearest declaration in the file, above if there is one, or else by those of the crate if they agree.
    fn text_of(&self, name: &str) -> Option<String> {
        let line = self.span.start().line;
        let declarations = declarations_in(&self.file);
        let own = declarations.iter().filter(|it| it.name == name);
        if let Some(nearest) = own.min_by_key(|it| (it.line > line, it.line.abs_diff(line))) {
            return nearest.meaning.clone();
        }
        let (package, file) =
            (PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?), std::path::absolute(&self.file).ok()?);
        let near =
            ["tests", "examples", "benches"].map(|it| package.join(it)).into_iter().filter(|it| file.starts_with(it));
        near.chain([package.join("src")]).find_map(|folder| meanings_in(&folder).get(name).cloned())?
    }
}

type Meanings = HashMap<String, Option<String>>;

/// Keeps what `read` gives for a path, for as long as `is_fresh` says. An editor's process outlives many edits.
struct Cache<Stamp, T>(LazyLock<Mutex<Stamped<Stamp, T>>>);

type Stamped<Stamp, T> = HashMap<PathBuf, (Stamp, Arc<T>)>;

impl<Stamp, T> Cache<Stamp, T> {
    const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    fn get(&self, path: &Path, is_fresh: impl Fn(&Stamp) -> bool, read: impl FnOnce() -> (T, Stamp)) -> Arc<T> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.get(path).is_some_and(|(stamp, _)| is_fresh(stamp)) {
            let (value, stamp) = read();
            known.insert(path.to_owned(), (stamp, Arc::new(value)));
        }
        known[path].1.clone()
    }
}

fn meanings_in(folder: &Path) -> Arc<Meanings> {
    static FOLDERS: Cache<Instant, Meanings> = Cache::new();
    let read = || {
        let mut meanings = Meanings::new();
        for file in sources_in(folder) {
            for Declaration { name, meaning, .. } in declarations_in(&file).iter() {
                let first = meanings.entry(name.clone()).or_insert_with(|| meaning.clone());
                first.take_if(|first| Some(&*first) != meaning.as_ref());
            }
        }
        (meanings, Instant::now())
    };
    FOLDERS.get(folder, |walked| walked.elapsed() < BETWEEN_WALKS, read)
}

/// The Rust files under a folder.
fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let sources = |entry: std::fs::DirEntry| match entry.file_type().is_ok_and(|it| it.is_dir()) {
        true => sources_in(&entry.path()),
        false => Vec::from_iter(Some(entry.path()).filter(|path| path.extension().is_some_and(|it| it == "rs"))),
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().flat_map(sources).collect()
}

fn declarations_in(file: &Path) -> Arc<Vec<Declaration>> {
    static FILES: Cache<Option<(SystemTime, u64)>, Vec<Declaration>> = Cache::new();
    let stamp = std::fs::metadata(file).and_then(|it| Ok((it.modified()?, it.len()))).ok();
    let read = || (declarations(&std::fs::read_to_string(file).unwrap_or_default()), stamp);
    FILES.get(file, |earlier| *earlier == stamp, read)
}

/// Each starts a line, which may be one of a doc comment's examples.
fn declarations(source: &str) -> Vec<Declaration> {
    let declaration = |(index, line): (usize, &str)| {
        let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
        let line = line.strip_prefix("///").or(line.strip_prefix("//!")).unwrap_or(line).trim_start();
        let line = if line.starts_with("pub") { line.split_once(' ')?.1 } else { line };
        let (keyword, rest) =
            line.split_once(' ').filter(|(keyword, _)| ["type", "struct", "enum"].contains(keyword))?;
        let (name, rest) =
            rest.split_at(rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len()));
        let meaning = rest.trim_start().strip_prefix('=').filter(|_| keyword == "type").and_then(type_before_semicolon);
        Some(Declaration { name: name.to_owned(), line: index + 1, meaning })
    };
    source.lines().enumerate().filter_map(declaration).collect()
}

/// Only of text that rustc can take apart into tokens, since it would report any other.
fn type_before_semicolon(text: &str) -> Option<String> {
    let mut open = Vec::new();
    for (index, character) in text.char_indices() {
        match character {
            ';' if open.is_empty() => return Some(text[..index].replace(' ', "")),
            '(' => open.push(')'),
            '[' => open.push(']'),
            ')' | ']' if open.pop() == Some(character) => {}
            _ if character.is_ascii_alphanumeric() || " _:;,".contains(character) => {}
            _ => break,
        }
    }
    None
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_edit_is_seen_by_the_same_process() {
        let folder = std::env::temp_dir().join(format!("tile-aliases-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        let meanings = ["u8", "u16"].map(|meaning| {
            std::fs::write(folder.join("lib.rs"), format!("type A = {meaning};")).unwrap();
            std::thread::sleep(super::BETWEEN_WALKS);
            super::meanings_in(&folder)["A"].clone().unwrap()
        });
        std::fs::remove_dir_all(folder).unwrap();
        assert_eq!(meanings, ["u8", "u16"]);
    }

    #[test]
    fn declarations_are_found_as_files_are_saved() {
        let source = "\u{feff}type A=u8;\r\n\tpub(crate) type B = [A; 4]; // of 8 bits\r\n/// type C = (i32, A);\r\n\
                      // type D = u8;\nstruct E;\ntype F<T> = T;\ntype G = [u8; 4);";
        let found = super::declarations(source);
        let found = Vec::from_iter(found.iter().map(|it| (&*it.name, it.line, it.meaning.as_deref())));
        let aliases = [("A", 1, Some("u8")), ("B", 2, Some("[A;4]")), ("C", 3, Some("(i32,A)"))];
        assert_eq!(found, [aliases, [("E", 5, None), ("F", 6, None), ("G", 7, None)]].concat());
    }
}
