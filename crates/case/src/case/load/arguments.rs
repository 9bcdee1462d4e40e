//! Checks a call's arguments against the signature table.

use super::{
    build::{Builder, Guards},
    node::{Entry, Node, Value},
    syntax::{self, Complaint, Shape, Syntax},
    typing::{Scope, type_named},
};
use crate::{
    case::{Argument, Expr, MAX_CALLBACKS},
    spec::{Function, Kind, Layout, Type},
};

/// The arguments that a table gives, by position.
type Given = Vec<Option<Written>>;

#[derive(Clone)]
enum Written {
    Ready(Argument),
    /// Its name is bound only when all the arguments are read, since they may use the name's earlier value.
    NamedOut(String, Type),
}

impl Builder<'_> {
    /// The valid arguments, and those that the misuse replaces.
    pub(super) fn arguments(
        &mut self,
        function: Function,
        step: &Node,
        guards: &Guards,
    ) -> (Vec<Argument>, Vec<(usize, Argument)>) {
        let valid = self.given(function, step.get("args"));
        let Some(misuse) = step.get("misuse") else { return (self.completed(function, valid, guards), Vec::new()) };
        let misuse = self.given(function, Some(misuse));
        let spoilt: Given = misuse.iter().zip(&valid).map(|(misuse, valid)| misuse.clone().or(valid.clone())).collect();
        let valid = self.completed(function, valid, guards);
        let spoilt = self.completed(function, spoilt, guards);
        let differs =
            |(position, argument): &(usize, Argument)| misuse[*position].is_some() || *argument != valid[*position];
        let replaced = spoilt.into_iter().enumerate().filter(differs).collect();
        (valid, replaced)
    }

    fn given(&mut self, function: Function, table: Option<&Node>) -> Given {
        let diagnostics = self.around.diagnostics;
        let mut given = vec![None; function.parameters.len()];
        for entry in table.and_then(|table| table.as_table(diagnostics)).unwrap_or_default() {
            match function.position(&entry.key) {
                Some(position) => {
                    given[position] = Some(self.argument(function.parameters[position].kind, &entry.node))
                }
                None => {
                    let known = function.parameters.iter().map(|parameter| parameter.name);
                    diagnostics.unknown(entry.key_span, &format!("{function} parameter"), &entry.key, known);
                }
            }
        }
        given
    }

    fn completed(&mut self, function: Function, given: Given, guards: &Guards) -> Vec<Argument> {
        let ready = |list| match given[function.position(list)?].as_ref()? {
            Written::Ready(argument) => Some(argument),
            Written::NamedOut(..) => None,
        };
        let complete =
            |(parameter, written): (&crate::spec::Parameter, &Option<Written>)| match (written, parameter.kind) {
                (Some(Written::Ready(argument)), _) => argument.clone(),
                (Some(Written::NamedOut(name, element)), _) => {
                    Argument::Out(Some((self.bind(name, (*element).into(), guards), *element)))
                }
                (None, kind @ Kind::Count(list)) => Argument::left_out(kind, ready(list)),
                (None, kind) => Argument::left_out(kind, None),
            };
        function.parameters.iter().zip(&given).map(complete).collect()
    }

    fn argument(&mut self, kind: Kind, node: &Node) -> Written {
        if let Value::Text(text) = &node.value
            && (text.contains("out") || text.contains("callback"))
            && let Ok(syntax) = syntax::parse(text)
            && let Some(special) = self.output_or_callback(kind, &syntax)
        {
            return special.unwrap_or_else(|complaint| {
                self.complain(node, text, complaint);
                Written::Ready(Argument::Out(None))
            });
        }
        let value = match (kind, &node.value) {
            (Kind::List(element), Value::List(items)) => {
                Expr::Array(element, items.iter().map(|item| self.expression_as(item, element)).collect())
            }
            (Kind::Properties | Kind::Memory, Value::List(items)) => {
                Expr::Array(Type::ULong, items.iter().map(|item| self.word(item)).collect())
            }
            (Kind::Struct(layout), Value::Table(fields)) => self.structure(layout, fields),
            _ => self.expression_as(node, kind.passed_as()),
        };
        if matches!(kind, Kind::Errcode | Kind::Callback) && value.constant() != Some(0) {
            let allowed = if kind == Kind::Errcode { "left out" } else { "`callback`, `callback(NAME)`" };
            self.around.diagnostics.error(node.span, format!("this argument can be only {allowed} or NULL"));
        }
        Written::Ready(Argument::Value(value))
    }

    fn word(&mut self, node: &Node) -> Expr {
        self.expression(node).word().unwrap_or_else(|message| {
            self.around.diagnostics.error(node.span, message);
            Expr::Null
        })
    }

    fn output_or_callback(&mut self, kind: Kind, syntax: &Syntax) -> Option<Result<Written, Complaint>> {
        let (word, arguments) = match &syntax.shape {
            Shape::Name(word) if !self.has_variable(word) => (*word, &[][..]),
            Shape::Call(word, arguments) => (*word, &arguments[..]),
            _ => return None,
        };
        let name =
            arguments.first().and_then(|first| if let Shape::Name(name) = first.shape { Some(name) } else { None });
        let named_out = |name: &str, element| Written::NamedOut(name.to_owned(), element);
        Some(match (word, kind, name, arguments) {
            ("out", Kind::Out(_) | Kind::Memory, _, []) => Ok(Written::Ready(Argument::Out(None))),
            ("out", Kind::Out(element), Some(name), [_]) => Ok(named_out(name, element)),
            ("out", Kind::Out(_) | Kind::Memory, Some(name), [_, element]) => {
                type_named(element).map(|element| named_out(name, element))
            }
            ("out", Kind::Out(_) | Kind::Memory, ..) => Err(syntax.complaint("expected `out` or `out(NAME, TYPE)`")),
            ("callback", Kind::Callback, _, []) => Ok(Written::Ready(Argument::Callback(None))),
            ("callback", Kind::Callback, Some(name), [_]) => {
                self.counting_callback(name).map_err(|m| syntax.complaint(m))
            }
            ("callback", Kind::Callback, ..) => Err(syntax.complaint("expected `callback` or `callback(NAME)`")),
            _ => return None,
        })
    }

    fn counting_callback(&mut self, name: &str) -> Result<Written, String> {
        let number = self.callback(name).unwrap_or(self.script.callbacks);
        if number == MAX_CALLBACKS {
            return Err(format!("a case may have at most {MAX_CALLBACKS} counting callbacks"));
        } else if number == self.script.callbacks {
            self.script.callbacks += 1;
            self.script.names.callbacks.push(name.to_owned());
        }
        Ok(Written::Ready(Argument::Callback(Some(number))))
    }

    fn structure(&mut self, layout: Layout, fields: &[Entry]) -> Expr {
        let mut values = vec![Expr::Number(0); layout.fields().len()];
        for field in fields {
            match layout.field_index(&field.key) {
                Some(index) => values[index] = self.expression_as(&field.node, layout.fields()[index].1),
                None => {
                    let (what, known) =
                        (format!("{} field", layout.name()), layout.fields().iter().map(|field| field.0));
                    self.around.diagnostics.unknown(field.key_span, &what, &field.key, known);
                }
            }
        }
        Expr::Struct(layout, values)
    }
}
