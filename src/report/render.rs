//! Fills the templates. Every value is escaped for the template's language unless a macro made it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use minijinja::{
    AutoEscape, Environment, Error, Output, State, UndefinedBehavior, Value, context, escape_formatter,
    syntax::SyntaxConfig, value::Serde,
};
use serde::Serialize;
use strum::IntoEnumIterator;

use super::{legend::legend, output::signature, paths};
use crate::{
    analysis::{findings::Harm, paraphrase},
    spec::{Code, Function},
    support::files::with_plain_line_ends,
    support::text::{counted, markdown_text},
};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/report/templates");

pub struct Renderer {
    environment: Environment<'static>,
}

pub fn value(data: impl Serialize) -> Value {
    Value::from(Serde(data))
}

impl Renderer {
    pub fn new() -> Result<Self> {
        let mut environment = Environment::new();
        let mut syntax = SyntaxConfig::builder();
        environment.set_syntax(syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|name| match name.ends_with(".md") {
            true => AutoEscape::Custom("markdown".into()),
            false => AutoEscape::Html,
        });
        environment.set_formatter(write_escaped);
        environment.add_filter("counted", |count: usize, noun: &str| counted(count, noun));
        environment.add_filter("code_span", |text: &str| Value::from_safe_string(code_span(text)));
        environment.add_filter("fenced", |text: &str, language: &str| Value::from_safe_string(fenced(text, language)));
        environment
            .add_filter("function_page", |name: &str| Function::named(name).map(|known| paths::function(known.name)));
        environment.add_filter("specification", |name: &str| Function::named(name).map(Function::specification_url));
        environment.add_filter("code_page", |code: i32| paths::code(Code(code)));
        environment.add_filter("at", |list: Value, places: Vec<usize>| {
            places.into_iter().map(|place| list.get_item_by_index(place)).collect::<Result<Vec<_>, _>>()
        });
        environment.add_filter("paraphrased", paraphrase::about);
        environment.add_filter("erratum_page", paths::erratum);
        environment.add_filter("finding_page", paths::finding);
        environment.add_filter("case_page", paths::case);
        environment.add_filter("device_page", paths::device);
        environment.add_filter("release_page", paths::release);
        environment.add_filter("vendor_page", paths::vendor);
        environment.add_filter("vendor_markdown", paths::vendor_markdown);
        for file in TEMPLATES.files() {
            let (name, source) = file.path().to_str().zip(file.contents_utf8()).context("a template is not UTF-8")?;
            environment.add_template_owned(name, with_plain_line_ends(source))?;
        }
        let mut renderer = Self { environment };
        renderer.share(context! {
            legend => value(legend()),
            statuses => value(BTreeMap::from(legend().map(|entry| (entry.status, entry)))),
            harms => Value::from_iter(Harm::iter().map(|harm| value((harm, harm.heading())))),
        })?;
        Ok(renderer)
    }

    /// Makes the data known to every template.
    pub fn share(&mut self, data: Value) -> Result<()> {
        for name in data.try_iter()? {
            self.environment.add_global(name.to_string(), data.get_item(&name)?);
        }
        Ok(())
    }

    /// The template also gets `path`, and `root`, which leads from there to the top of the report.
    pub fn page(&self, path: &str, template: &str, data: Value) -> Result<String> {
        let root = "../".repeat(path.matches('/').count());
        let signature = Value::from_safe_string(signature(path));
        self.text(template, context! { path, root, signature, ..data }).with_context(|| format!("cannot make {path}"))
    }

    pub fn text(&self, template: &str, data: Value) -> Result<String> {
        Ok(self.environment.get_template(template)?.render(data)?)
    }
}

fn write_escaped(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    match (state.auto_escape(), value.as_str()) {
        (_, Some(text)) if value.is_safe() => Ok(out.write_str(text)?),
        (AutoEscape::Custom(_), _) => Ok(out.write_str(&markdown(&value.to_string()))?),
        // The stock escaping also replaces `/`, which would make every id and link unsearchable.
        (_, Some(text)) if !text.contains(['<', '>', '&', '"', '\'']) => Ok(out.write_str(text)?),
        _ => escape_formatter(out, state, value),
    }
}

/// Also keeps addresses from becoming links. An underscore inside a word needs no escape, and names stay searchable.
fn markdown(text: &str) -> String {
    let is_word = |c: char| c.is_ascii_alphanumeric();
    let mut escaped = String::new();
    for (at, part) in text.split('_').enumerate() {
        if at > 0 {
            escaped += if escaped.ends_with(is_word) && part.starts_with(is_word) { "_" } else { r"\_" };
        }
        escaped += &markdown_text(part);
    }
    escaped.replace("://", r"\://").replace("www.", r"www\.")
}

/// Nothing can be escaped inside backticks, so text that needs escaping goes without them.
fn code_span(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./ ():".contains(c));
    if is_plain { format!("`{text}`") } else { markdown(text) }
}

/// A code block, with a fence that no run of backticks in the text can close.
fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_stays_text() {
        assert_eq!(markdown("CL_INVALID_VALUE (-30)"), "CL_INVALID_VALUE (-30)");
        assert_eq!(markdown("<script> a|b */ _x_\n# y"), r"&lt;script&gt; a\|b \*/ \_x\_ \# y");
        assert_eq!(markdown("![x](https://a) www.b"), r"\!\[x\](https\://a) www\.b");
        assert_eq!(fenced("a\n```\nb\n", "c"), "````c\na\n```\nb\n````");
        assert_eq!(code_span("a/b.c"), "`a/b.c`");
        assert_eq!(code_span("`a|b`"), r"\`a\|b\`");
    }
}
