//! The functions and types that a body names, which a macro cannot see for itself.
//!
//! `#[tile_fn]` and `#[derive(TileValue)]` export a `macro_rules!` that holds a *bundle*: their item, and all that it
//! names in turn. Evaluation notes each path that it lacks. The macro then calls the macros of those paths, which hand
//! their bundles to another run of it.

use proc_macro2::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Item, ItemFn, LitInt, LitStr, Path};

/// Tells definitions apart, in all crates.
pub type Key = u64;

#[derive(Clone)]
pub struct Definition {
    pub key: Key,
    pub item: Item,
    /// What the paths in it mean.
    names: BTreeMap<String, Key>,
    /// A [`fingerprint`] of each expression that rustc evaluates where the function stands.
    pub constants: Vec<u64>,
}

/// A definition as a bundle has it, after its key. Most are only handed on, and parsing each in every caller above it
/// would take time with the square of the depth of calls.
struct Packed {
    tokens: Group,
    parsed: OnceCell<Definition>,
}

#[derive(Clone)]
pub struct Wanted {
    pub path: Path,
    pub is_function: bool,
}

#[derive(Default)]
pub struct Definitions {
    all: BTreeMap<Key, Packed>,
    /// The paths in the item at hand that have been asked for. One that is `None` has no bundle.
    names: BTreeMap<String, Option<Key>>,
    wanted: RefCell<Vec<Wanted>>,
    /// A function that was called, and has no bundle.
    pub unmarked: OnceCell<Path>,
    instances: Instances,
}

/// A list that grows while its items are borrowed.
#[derive(Default)]
struct Instances(OnceCell<Box<(String, ItemFn, Instances)>>);

/// A path without its generic arguments.
pub fn bare(path: &Path) -> Path {
    let segments = path.segments.iter().map(|segment| syn::PathSegment::from(segment.ident.clone()));
    Path { leading_colon: path.leading_colon, segments: segments.collect() }
}

pub fn name_of(path: &Path) -> String {
    bare(path).to_token_stream().to_string().replace(' ', "")
}

/// It ignores spaces, which tokens do not keep on their way through macros.
pub fn fingerprint(tokens: &dyn ToTokens) -> u64 {
    tile_abi::fingerprint(&String::from_iter(tokens.to_token_stream().to_string().split_whitespace()))
}

/// What a bundle holds in place of an item that has a mistake. Its users then say nothing more.
pub fn faulty() -> Item {
    syn::parse_quote!(
        const _: () = ();
    )
}

impl Definitions {
    pub fn has_faulty(&self) -> bool {
        self.names.values().flatten().filter_map(|&key| self.get(key)).any(|it| matches!(it.item, Item::Const(_)))
    }

    /// From what the macro of each path gave, which is nothing if there is no such macro.
    pub fn of(bundles: &[(Path, TokenStream)]) -> syn::Result<Rc<Self>> {
        let mut known = Self::default();
        for (path, bundle) in bundles {
            let (mut first, mut tokens) = (None, bundle.clone().into_iter());
            while let (Some(key), Some(TokenTree::Group(tokens))) = (tokens.next(), tokens.next()) {
                let key = key.to_string().parse().map_err(|_| super::error(path, "this is not a bundle of tile's"))?;
                known.all.insert(key, Packed { tokens, parsed: OnceCell::new() });
                first.get_or_insert(key);
            }
            known.names.insert(name_of(path), first);
        }
        Ok(Rc::new(known))
    }

    fn get(&self, key: Key) -> Option<&Definition> {
        let Packed { tokens, parsed } = self.all.get(&key)?;
        let parse = |input: ParseStream| Definition::parse(key, input);
        Some(parsed.get_or_init(|| parse.parse2(tokens.stream()).expect("`bundle` wrote these tokens")))
    }

    /// What a path means inside the definition `within`, or else in the item at hand.
    pub fn find(&self, within: Option<Key>, path: &Path) -> Option<&Definition> {
        let key = match within {
            Some(key) => *self.get(key)?.names.get(&name_of(path))?,
            None => (*self.names.get(&name_of(path))?)?,
        };
        self.get(key)
    }

    pub fn has_asked_for(&self, path: &Path) -> bool {
        self.names.contains_key(&name_of(path))
    }

    /// Notes a path in the item at hand, unless it has been asked for.
    pub fn want(&self, path: &Path, is_function: bool) {
        let mut wanted = self.wanted.borrow_mut();
        if !self.has_asked_for(path) && wanted.iter().all(|other| name_of(&other.path) != name_of(path)) {
            wanted.push(Wanted { path: bare(path), is_function });
        }
    }

    pub fn wanted(&self) -> Vec<Wanted> {
        self.wanted.borrow().clone()
    }

    pub fn forget_wanted(&self) {
        self.wanted.take();
    }

    pub fn forget_types_wanted_after(&self, count: usize) {
        self.wanted.borrow_mut().extract_if(count.., |wanted| !wanted.is_function).for_each(drop);
    }

    /// What was evaluated without a definition that it wanted is of no use.
    pub fn check_complete(&self) -> syn::Result<()> {
        let missing =
            |Wanted { path, .. }: &Wanted| super::refuse(path, format_args!("cannot find `{}`", name_of(path)));
        self.wanted.borrow().first().map_or(Ok(()), missing)
    }

    /// A function with its generic parameters replaced. Each has one address, by which its loops are told apart.
    pub fn instance(&self, name: String, make: impl FnOnce() -> ItemFn) -> &ItemFn {
        let mut list = &self.instances;
        while let Some((other, instance, rest)) = list.0.get().map(Box::as_ref) {
            if *other == name {
                return instance;
            }
            list = rest;
        }
        &list.0.get_or_init(|| Box::new((name, make(), Instances::default()))).1
    }

    /// The key and the bundle of the item at hand.
    pub fn bundle(&self, item: Item, constants: Vec<u64>) -> (Key, TokenStream) {
        let names = self.names.iter().filter_map(|(name, key)| Some((name.clone(), (*key)?))).collect();
        // The place tells apart items whose text is the same, as their macros share the root of their crate.
        let key = tile_abi::fingerprint(&format!("{} {names:?} {:?}", fingerprint(&item), Span::call_site()));
        let own = Group::new(Delimiter::Brace, Definition { key, item, names, constants }.into_token_stream());
        let all = [(key, own)].into_iter().chain(self.all.iter().map(|(&key, other)| (key, other.tokens.clone())));
        (key, all.flat_map(|(key, tokens)| [TokenTree::from(Literal::u64_unsuffixed(key)), tokens.into()]).collect())
    }
}

impl ToTokens for Definition {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { item, names, constants, .. } = self;
        let (texts, keys) = (names.keys(), names.values().map(|&key| Literal::u64_unsuffixed(key)));
        tokens.extend(quote!([#(#texts)*] [#(#keys)*] [#(#constants)*] { #item }));
    }
}

impl Definition {
    fn parse(key: Key, input: ParseStream) -> syn::Result<Self> {
        let group = || input.parse::<Group>().map(|group| group.stream());
        let numbers = |tokens| -> syn::Result<Vec<u64>> {
            repeated::<LitInt>.parse2(tokens)?.iter().map(LitInt::base10_parse).collect()
        };
        let texts = repeated::<LitStr>.parse2(group()?)?;
        let names = texts.iter().map(LitStr::value).zip(numbers(group()?)?).collect();
        Ok(Self { key, names, constants: numbers(group()?)?, item: syn::parse2(group()?)? })
    }
}

pub fn repeated<T: Parse>(input: ParseStream) -> syn::Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}

impl ToTokens for Wanted {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { path, is_function } = self;
        tokens.extend(quote!(#is_function (#path)));
    }
}

impl Parse for Wanted {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let is_function = input.parse::<syn::LitBool>()?.value;
        Ok(Self { is_function, path: syn::parse2(input.parse::<Group>()?.stream())? })
    }
}
