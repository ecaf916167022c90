use std::fmt::Display;

/// The author's lines, to quote above the code that they became.
#[derive(Default)]
pub struct Source {
    first_line: usize,
    lines: Vec<String>,
}

impl Source {
    pub fn of(block: &syn::Block) -> Self {
        let span = block.brace_token.span.join();
        // WGSL also ends a comment at characters that Rust does not take for line breaks.
        let plain =
            |line: &str| line.trim().replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ");
        Self {
            first_line: span.start().line,
            lines: span.source_text().unwrap_or_default().lines().map(plain).collect(),
        }
    }

    fn line(&self, line: usize) -> Option<&str> {
        self.lines.get(line.checked_sub(self.first_line)?).map(String::as_str).filter(|text| text.len() > 1)
    }
}

/// Indented lines.
pub struct Writer<'a> {
    source: &'a Source,
    text: String,
    depth: usize,
    quoted: Option<usize>,
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, text: String::new(), depth: 0, quoted: None }
    }

    pub fn line(&mut self, line: impl Display) {
        self.text += &format!("{:indent$}{line}\n", "", indent = 4 * self.depth);
    }

    /// Starts a block.
    pub fn open(&mut self, head: impl Display) {
        self.line(format_args!("{head} {{"));
        self.depth += 1;
        self.quoted = None;
    }

    /// Starts a loop of `counter` from 0 to `end`.
    pub fn repeat(&mut self, counter: &str, end: &str) {
        self.open(format_args!("for (var {counter} = 0; {counter} < {end}; {counter}++)"));
    }

    pub fn otherwise(&mut self) {
        self.depth -= 1;
        self.open("} else");
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
        if self.depth == 0 {
            self.text.push('\n');
        }
    }

    /// Quotes a line of Rust, unless the code above comes from it too.
    pub fn quote(&mut self, line: usize) {
        if self.quoted.replace(line) != Some(line)
            && let Some(text) = self.source.line(line)
        {
            self.line(format_args!("// {text}"));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}
