//! The tests that `check.mjs` runs inside Chromium, where WGSL goes through Tint and not naga.

#![cfg(target_family = "wasm")]

mod faults;
mod operators;

use wasm_bindgen::JsError;

fn ensure(holds: bool, claim: &str) -> Result<(), JsError> {
    if holds { Ok(()) } else { Err(JsError::new(claim)) }
}
