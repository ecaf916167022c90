//! A `use` inside a body. What names a constant is copied out of the body, so it must have its whole path.

use syn::visit_mut::{self, VisitMut};
use syn::{Ident, Item, Pat, Path, Stmt, UseTree};

/// The names that a `use` brings in, with their paths. `None` unless each starts with a capital, as no variable does.
pub fn imported(item: &syn::ItemUse) -> Option<Vec<(Ident, Path)>> {
    fn leaves(tree: &UseTree, before: &Path) -> Option<Vec<(Ident, Path)>> {
        let with = |last: &Ident| {
            let mut path = before.clone();
            path.segments.push(last.clone().into());
            path
        };
        let (name, path) = match tree {
            UseTree::Path(start) => return leaves(&start.tree, &with(&start.ident)),
            UseTree::Group(group) => {
                return Some(group.items.iter().map(|it| leaves(it, before)).collect::<Option<Vec<_>>>()?.concat());
            }
            UseTree::Name(leaf) => (&leaf.ident, with(&leaf.ident)),
            UseTree::Rename(leaf) => (&leaf.rename, with(&leaf.ident)),
            UseTree::Glob(_) => return None,
        };
        name.to_string().starts_with(char::is_uppercase).then(|| vec![(name.clone(), path)])
    }
    leaves(&item.tree, &Path { leading_colon: item.leading_colon, segments: Default::default() })
}

/// The names in scope, of which later ones shadow earlier ones. A `const` of the body has no path.
#[derive(Default)]
pub struct Imports(Vec<(Ident, Option<Path>)>);

impl Imports {
    fn whole_path(&self, path: &Path) -> Option<Path> {
        let first = path.segments.first().filter(|_| path.leading_colon.is_none())?;
        let mut whole = self.0.iter().rfind(|(name, _)| *name == first.ident)?.1.clone()?;
        whole.segments.iter_mut().for_each(|it| it.ident.set_span(it.ident.span().located_at(first.ident.span())));
        whole.segments.last_mut()?.arguments = first.arguments.clone();
        whole.segments.extend(path.segments.iter().skip(1).cloned());
        Some(whole)
    }
}

impl VisitMut for Imports {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        let outer = self.0.len();
        for statement in &mut block.stmts {
            match statement {
                Stmt::Item(Item::Const(item)) => self.0.push((item.ident.clone(), None)),
                Stmt::Item(Item::Use(item)) if let Some(names) = imported(item) => {
                    for (name, path) in names {
                        self.0.push((name, Some(self.whole_path(&path).unwrap_or(path))));
                    }
                    // It stays for the printing macros.
                    item.attrs.push(syn::parse_quote!(#[allow(unused_imports)]));
                }
                _ => {}
            }
        }
        visit_mut::visit_block_mut(self, block);
        self.0.truncate(outer);
    }

    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            Pat::Ident(name) if let Some(path) = self.whole_path(&name.ident.clone().into()) => {
                *pattern = Pat::Path(syn::parse_quote!(#path));
            }
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }

    fn visit_path_mut(&mut self, path: &mut Path) {
        visit_mut::visit_path_mut(self, path);
        if let Some(whole) = self.whole_path(path) {
            *path = whole;
        }
    }
}
