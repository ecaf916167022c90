//! One file in `ui/` for each mistake, with the message that its author gets.
//!
//! `TRYBUILD=overwrite` writes the messages anew.

use std::fs;

#[test]
fn mistakes_get_their_messages() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

#[test]
fn each_mistake_gets_one_message() {
    let paths = fs::read_dir("tests/ui").unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "stderr")) {
        let text = fs::read_to_string(&path).unwrap();
        let messages = text.lines().filter(|line| line.starts_with("error") || line.starts_with("warning"));
        assert_eq!(messages.count(), 1, "in {}", path.display());
    }
}
