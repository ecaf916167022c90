use crate::loops::Builder;

/// The author's lines, to quote above the code that they became.
#[derive(Default)]
pub struct Source {
    first_line: usize,
    lines: Vec<String>,
}

impl Source {
    pub fn new(first_line: usize, text: &str) -> Self {
        // WGSL also ends a comment at characters that Rust does not take for line breaks.
        let plain =
            |line: &str| line.trim().replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ");
        Self { first_line, lines: text.lines().map(plain).collect() }
    }

    pub fn line(&self, line: usize) -> Option<&str> {
        self.lines.get(line.checked_sub(self.first_line)?).map(String::as_str).filter(|text| text.len() > 1)
    }

    pub(crate) fn quote(&self, b: &mut Builder, line: usize) {
        if let Some(text) = self.line(line) {
            b.quote(line, text);
        }
    }
}
