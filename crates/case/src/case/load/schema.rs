//! A JSON Schema of case files, for editors. `check` is stricter: it knows types and names.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use strum::VariantNames;

use super::forms::{self, Form, Holds};
use crate::{
    case::Tag,
    spec::{Function, REGISTERED},
};

pub fn json_schema() -> Value {
    let parameters = Function::all().flat_map(|function| function.parameters).map(|parameter| parameter.name);
    let arguments: Map<_, _> = parameters.sorted().map(|name| (name.to_owned(), json!({}))).collect();
    let codes = REGISTERED.iter().map(|code| code.name).chain(["any", "error", "NULL", "non-NULL"]);
    let mut schema = object(&forms::FILE);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!("cl-errata case file");
    schema["definitions"] = json!({
        "function": or_template(json!({ "enum": Function::all().map(|function| function.name).collect_vec() })),
        "arguments": or_template(json!({ "type": "object", "properties": arguments })),
        "code": { "anyOf": [{ "enum": codes.collect_vec() }, { "type": ["string", "integer"] }] },
        "step": object(&forms::STEP),
    });
    schema
}

fn object(form: &Form) -> Value {
    let property =
        |key: &forms::Key| (key.name.to_owned(), json!({ "description": key.doc, "allOf": [held(&key.holds)] }));
    let properties: Map<_, _> = form.keys.iter().map(property).collect();
    json!({ "type": "object", "properties": properties, "required": form.required, "additionalProperties": false })
}

fn held(holds: &Holds) -> Value {
    let defined = |name: &str| json!({ "$ref": format!("#/definitions/{name}") });
    let list = |item: Value| json!({ "type": "array", "items": item });
    match holds {
        Holds::Anything => json!({}),
        Holds::Text => json!({ "type": "string" }),
        Holds::Texts => json!({ "type": ["string", "array"] }),
        Holds::Function => defined("function"),
        Holds::Arguments => defined("arguments"),
        Holds::Expectation => json!({ "anyOf": [defined("code"), list(defined("code")), { "type": "object" }] }),
        Holds::Tags => or_template(list(or_template(json!({ "enum": Tag::VARIANTS })))),
        Holds::Steps => or_template(list(or_template(defined("step")))),
        Holds::ListOf(form) => list(object(form)),
        Holds::MapOf(form) => json!({ "type": "object", "additionalProperties": object(form) }),
    }
}

/// A `{parameter}` may stand for any value.
fn or_template(schema: Value) -> Value {
    json!({ "anyOf": [schema, { "type": "string", "pattern": "\\{" }] })
}
