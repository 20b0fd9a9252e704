//! Keeps names from users' files as text, in each language that reports are written in.

/// Whether a character acts on a terminal or reorders its neighbours. XML forbids most of these too.
fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// One line that only prints: anything else is spelled out, as `\n` or `\u{1b}`.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    line
}

/// Text or an attribute's value in XML, SVG or HTML. Line breaks stay.
pub fn markup(text: &str) -> String {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    let text = lines.join("\n").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\'', "&#39;")
}

/// A code span that stays within its cell of a Markdown table.
pub fn markdown_code(text: &str) -> String {
    // A span ends at a run of exactly as many backticks as began it.
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let pad = if longest_run > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{}{pad}{fence}", printable(text).replace('|', "\\|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}é名"), r"a\u{1b}[2J\n\u{9b}\u{202e}é名");
    }

    #[test]
    fn markup_cannot_open_a_tag_or_close_an_attribute() {
        assert_eq!(
            markup("<a b=\"c\" d='&'>\0\n"),
            "&lt;a b=&quot;c&quot; d=&#39;&amp;&#39;&gt;\\u{0}\n"
        );
    }

    #[test]
    fn a_code_span_outlasts_the_backticks_and_bars_inside_it() {
        assert_eq!(markdown_code("operator|"), r"`operator\|`");
        assert_eq!(markdown_code("``<b>`\n"), r"``` ``<b>`\n ```");
    }
}
