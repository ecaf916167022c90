//! The attributes that are left once conditions have been obeyed.

use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;

/// Rust's own attributes and tools, which change no value.
const INERT: &str = "allow clippy cold coverage deny deprecated diagnostic doc expect export_name forbid inline \
    instruction_set link_section miri must_use no_mangle optimize rust_analyzer rustfmt target_feature track_caller \
    unsafe warn";

/// Gives the names of the attribute macros, which run after this one and so see only the Rust copy.
pub fn check_attributes(item: &mut syn::ItemFn) -> syn::Result<Vec<syn::Path>> {
    let mut check = Check(Ok(Vec::new()));
    check.visit_item_fn_mut(item);
    check.0
}

struct Check(syn::Result<Vec<syn::Path>>);

impl VisitMut for Check {
    fn visit_attribute_mut(&mut self, attribute: &mut syn::Attribute) {
        let (Ok(macros), Some(first)) = (&mut self.0, attribute.path().segments.first()) else { return };
        match first.ident.unraw().to_string().as_str() {
            "cfg" | "cfg_attr" => {
                let fix = "put it on a whole statement, and an assignment in braces";
                self.0 = super::refuse(attribute, format_args!("Rust allows no condition here: {fix}"));
            }
            name if INERT.split(' ').any(|inert| inert == name) => {}
            _ => macros.push(attribute.path().clone()),
        }
    }
}
