//! Looks for `type Name = ..;` in the crate's source files. That knows nothing of modules or `cfg`, so it is only a guess.

use crate::front::narrow::Narrow;
use crate::front::types;
use proc_macro2::{Ident, Span};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use syn::{Type, parse_quote_spanned};

/// Of aliases of aliases, which may form a ring.
const MAX_DEPTH: usize = 8;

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
        let own = declarations_in(&self.file).into_iter().filter(|it| it.name == name);
        if let Some(nearest) = own.min_by_key(|it| (it.line > line, it.line.abs_diff(line))) {
            return nearest.meaning;
        }
        let (package, file) =
            (PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?), std::path::absolute(&self.file).ok()?);
        let near =
            ["tests", "examples", "benches"].map(|it| package.join(it)).into_iter().filter(|it| file.starts_with(it));
        near.chain([package.join("src")]).find_map(|folder| meanings_in(folder).get(name).cloned())?
    }
}

type Meanings = HashMap<String, Option<String>>;

/// A folder is read once, however many kernels the crate has.
fn meanings_in(folder: PathBuf) -> Arc<Meanings> {
    static READ: LazyLock<Mutex<HashMap<PathBuf, Arc<Meanings>>>> = LazyLock::new(Mutex::default);
    let read = |folder: &PathBuf| {
        let mut meanings = Meanings::new();
        for Declaration { name, meaning, .. } in declarations_in(folder) {
            meanings.entry(name).or_insert_with(|| meaning.clone()).take_if(|first| Some(&*first) != meaning.as_ref());
        }
        Arc::new(meanings)
    };
    READ.lock().unwrap_or_else(PoisonError::into_inner).entry(folder).or_insert_with_key(read).clone()
}

/// In a file, or in the Rust files under a folder.
fn declarations_in(path: &Path) -> Vec<Declaration> {
    let Ok(entries) = std::fs::read_dir(path) else {
        return declarations(&std::fs::read_to_string(path).unwrap_or_default());
    };
    let is_source = |entry: &std::fs::DirEntry| {
        entry.file_type().is_ok_and(|it| it.is_dir()) || entry.path().extension().is_some_and(|it| it == "rs")
    };
    entries.flatten().filter(is_source).flat_map(|entry| declarations_in(&entry.path())).collect()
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
    fn declarations_are_found_as_files_are_saved() {
        let source = "\u{feff}type A=u8;\r\n\tpub(crate) type B = [A; 4]; // of 8 bits\r\n/// type C = (i32, A);\r\n\
                      // type D = u8;\nstruct E;\ntype F<T> = T;\ntype G = [u8; 4);";
        let found = super::declarations(source);
        let found = Vec::from_iter(found.iter().map(|it| (&*it.name, it.line, it.meaning.as_deref())));
        let aliases = [("A", 1, Some("u8")), ("B", 2, Some("[A;4]")), ("C", 3, Some("(i32,A)"))];
        assert_eq!(found, [aliases, [("E", 5, None), ("F", 6, None), ("G", 7, None)]].concat());
    }
}
