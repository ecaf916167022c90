//! The last line of defence: the front end should have refused whatever fails here.

use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Checks a module against what every WebGPU device has.
pub fn validate(wgsl: &str, name: &syn::Ident) -> syn::Result<()> {
    let check = || {
        let module = naga::front::wgsl::parse_str(wgsl).map_err(|error| error.emit_to_string(wgsl))?;
        Validator::new(ValidationFlags::all(), Capabilities::default())
            .validate(&module)
            .map_err(|error| error.emit_to_string(wgsl))
    };
    check().map(drop).map_err(|cause| {
        let message = format!("`{name}` is valid, but tile made a bad shader of it; please report this fault\n{cause}");
        syn::Error::new(name.span(), message)
    })
}
