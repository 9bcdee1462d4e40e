//! Reads and checks the files that declare extensions.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    str::FromStr,
};

use itertools::Itertools;
use serde::Deserialize;
use strum::VariantNames;
use toml::Spanned;

use super::{
    Effect, Effects, Extension, Family, Function, Handle, Kind, MAX_PARAMETERS, Origin, Parameter, Registered, Returns,
    Role, Type, Version, built_in_constant, function::Signature, names::intern,
};
use cl_errata_support::text::did_you_mean;

const FORMAT: i64 = 2;
const ANY_REVISION: Version = Version::new(0, 0, 1);
const PLAIN_KINDS: [(&str, Kind); 5] = [
    ("pointer", Kind::Memory),
    ("text", Kind::Text),
    ("properties", Kind::Properties),
    ("callback", Kind::Callback),
    ("errcode", Kind::Errcode),
];

pub struct Mistake {
    /// The index of the text.
    pub file: usize,
    pub place: Range<usize>,
    pub message: String,
}

type Text = Spanned<String>;

#[derive(Deserialize)]
struct Header {
    format: Spanned<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: i64,
    extension: Text,
    specification: Option<Text>,
    #[serde(default)]
    handles: Vec<Text>,
    #[serde(default)]
    constants: BTreeMap<Text, i128>,
    #[serde(default)]
    codes: BTreeMap<Text, i32>,
    #[serde(default)]
    function: BTreeMap<Text, FunctionEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FunctionEntry {
    returns: Option<Text>,
    since: Option<Version>,
    #[serde(default)]
    effects: Vec<Text>,
    parameters: Vec<Text>,
}

/// The files may use each other's handles, and those of the `earlier` extensions.
pub fn read(texts: &[&str], earlier: &[&Extension]) -> (Vec<Extension>, Vec<Mistake>) {
    let mut reader = Reader { types: Type::core().collect(), ..Reader::default() };
    let files =
        texts.iter().enumerate().filter_map(|(index, text)| Some((index, reader.parse(index, text)?))).collect_vec();
    let is_replaced = |name| files.iter().any(|(_, file)| file.extension.get_ref() == name);
    for extension in earlier.iter().filter(|extension| !is_replaced(extension.name)) {
        reader.types.extend(extension.handles.iter().map(|handle| Type::Handle(*handle)));
        reader.functions.extend(extension.functions.iter().map(|function| (function.name, extension.name)));
        reader.values.extend(extension.constants.iter().map(|(name, value)| (*name, *value)));
        reader.values.extend(extension.codes.iter().map(|code| (code.name, code.value.into())));
    }
    let handles = files.iter().flat_map(|(_, file)| &file.handles);
    reader.types.extend(handles.map(|name| Type::Handle(Handle::Declared(intern(name.get_ref())))));
    let extensions = files.into_iter().map(|(index, file)| reader.extension(index, file)).collect();
    (extensions, reader.mistakes)
}

#[derive(Default)]
struct Reader {
    file: usize,
    format: i64,
    mistakes: Vec<Mistake>,
    types: Vec<Type>,
    extensions: Vec<&'static str>,
    /// With the extension that has each.
    functions: HashMap<&'static str, &'static str>,
    values: HashMap<&'static str, i128>,
}

impl Reader {
    fn report(&mut self, place: Range<usize>, message: impl Into<String>) {
        self.mistakes.push(Mistake { file: self.file, place, message: message.into() });
    }

    fn parse(&mut self, index: usize, text: &str) -> Option<File> {
        self.file = index;
        match toml::from_str(text).map(|Header { format }| format) {
            Ok(format) if !(1..=FORMAT).contains(format.get_ref()) => {
                self.report(format.span(), format!("this version of cl-errata reads only up to `format = {FORMAT}`"));
                None
            }
            header => {
                let file = header.and_then(|_| toml::from_str(text));
                file.map_err(|error| self.report(error.span().unwrap_or_default(), error.message())).ok()
            }
        }
    }

    /// Names go into C programs and the paths of pages as they are.
    fn name(&mut self, text: &Text, prefix: &str) -> &'static str {
        let name = text.get_ref();
        if !name.strip_prefix(prefix).is_some_and(is_word) {
            self.report(text.span(), format!("expected a name of letters, digits and `_` that starts with `{prefix}`"));
        }
        intern(name)
    }

    fn extension(&mut self, index: usize, file: File) -> Extension {
        (self.file, self.format) = (index, file.format);
        let name = self.name(&file.extension, "cl_");
        if self.extensions.contains(&name) {
            self.report(file.extension.span(), format!("another file declares `{name}` too"));
        }
        self.extensions.push(name);
        let is_web = |link: &str| link.starts_with("https://") && link.chars().all(|c| c.is_ascii_graphic());
        if let Some(link) = file.specification.as_ref().filter(|link| !is_web(link.get_ref())) {
            self.report(link.span(), "a link must start with https:// and have no spaces");
        }
        let functions = file.function.iter().sorted_by_key(|(name, _)| name.span().start).enumerate();
        Extension {
            name,
            handles: file.handles.iter().map(|handle| self.handle(handle)).collect(),
            functions: functions.map(|(position, (key, entry))| self.function(key, entry, name, position)).collect(),
            constants: file.constants.iter().map(|(key, value)| (self.constant(key, *value), *value)).collect(),
            codes: file.codes.iter().map(|(key, value)| self.code(key, *value, name)).collect(),
            specification: file.specification.map(Spanned::into_inner),
        }
    }

    fn handle(&mut self, text: &Text) -> Handle {
        let name = self.name(text, "cl_");
        if Type::core().any(|known| known.name() == name) {
            self.report(text.span(), format!("`{name}` is a type of the core"));
        }
        Handle::Declared(name)
    }

    fn constant(&mut self, key: &Text, value: i128) -> &'static str {
        let name = self.name(key, "CL_");
        let earlier = self.values.insert(name, value).or_else(|| built_in_constant(name));
        if let Some(other) = earlier.filter(|earlier| *earlier != value) {
            self.report(key.span(), format!("`{name}` is known already, with the value {other}"));
        } else if !Type::ULong.holds(value) {
            self.report(key.span(), "the value does not fit in 64 bits");
        }
        name
    }

    fn code(&mut self, key: &Text, value: i32, extension: &'static str) -> Registered {
        if value >= 0 {
            self.report(key.span(), "error codes are negative");
        }
        Registered { value, name: self.constant(key, value.into()), owner: extension, extension: Some(extension) }
    }

    fn function(&mut self, key: &Text, entry: &FunctionEntry, extension: &'static str, position: usize) -> Function {
        let name = self.name(key, "cl");
        let owner = self.functions.insert(name, extension).or(Function::core(name).map(|_| "the core"));
        if let Some(owner) = owner {
            self.report(key.span(), format!("`{name}` belongs to {owner} already"));
        }
        if entry.parameters.len() > MAX_PARAMETERS {
            self.report(key.span(), format!("a function may have at most {MAX_PARAMETERS} parameters"));
        }
        let mut parameters: Vec<(Parameter, &Text)> = Vec::new();
        for text in &entry.parameters {
            match self.parameter(text.get_ref()) {
                Ok(parameter) if parameters.iter().any(|(earlier, _)| earlier.name == parameter.name) => {
                    self.report(text.span(), format!("`{}` is named twice", parameter.name));
                }
                Ok(parameter) => parameters.push((parameter, text)),
                Err(message) => self.report(text.span(), message),
            }
        }
        let lists = || parameters.iter().filter(|(it, _)| matches!(it.kind, Kind::List(_))).map(|(it, _)| it.name);
        // A list that has been reported would be reported again as missing.
        for (parameter, text) in parameters.iter().filter(|_| parameters.len() == entry.parameters.len()) {
            if let Kind::Count(list) = parameter.kind
                && !lists().contains(&list)
            {
                self.report(text.span(), format!("no parameter `{list}` is a list{}", did_you_mean(list, lists())));
            }
        }
        let returns = entry.returns.as_ref().map_or(Returns::Status, |text| self.returns(text));
        if returns == Returns::Status
            && let Some((_, text)) = parameters.iter().find(|(parameter, _)| parameter.kind == Kind::Errcode)
        {
            self.report(text.span(), "a function with an `errcode` needs `returns`: a type of handle, or `pointer`");
        }
        let origin = Origin::Extension(extension, entry.since.unwrap_or(ANY_REVISION));
        let parameters = parameters.into_iter().map(|(parameter, _)| parameter).collect();
        let mut effects = Effects::NONE;
        for text in &entry.effects {
            match word("effect", text.get_ref()) {
                Ok(effect) => effects = effects.with(effect),
                Err(message) => self.report(text.span(), message),
            }
        }
        if self.format == 1 {
            effects = format_1_effects(name, returns).fold(effects, Effects::with);
        }
        let family = Family::Extension;
        Function::declared(Signature { name, family, origin, position, effects, needs: &[], returns, parameters })
    }

    fn returns(&mut self, text: &Text) -> Returns {
        match (text.get_ref().as_str(), self.type_named(text.get_ref())) {
            ("void", _) => Returns::Nothing,
            (_, Ok(Type::Int)) => Returns::Status,
            (_, Ok(Type::Pointer)) => Returns::Address,
            (_, Ok(Type::Handle(handle))) => Returns::Object(handle),
            (_, other) => {
                let message =
                    other.err().unwrap_or("expected `cl_int`, a type of handle, `pointer` or `void`".to_owned());
                self.report(text.span(), message);
                Returns::Address
            }
        }
    }

    fn parameter(&self, text: &str) -> Result<Parameter, String> {
        let parts = text.split_once(':').map(|(name, kind)| (name.trim(), kind.trim()));
        let Some((name, kind)) =
            parts.filter(|(name, _)| is_word(name) && !name.starts_with(|c: char| c.is_ascii_digit()))
        else {
            return Err("expected `NAME: KIND`, such as `size: size_t`".to_owned());
        };
        let (kind, role) = match kind.split_once(',') {
            Some((kind, role)) => (kind.trim(), Some(word("role", role.trim())?)),
            None => (kind, format_1_role(name).filter(|_| self.format == 1)),
        };
        let kind = match kind.strip_suffix(')').and_then(|kind| kind.split_once('(')).map(|(a, b)| (a.trim(), b.trim()))
        {
            Some(("count", list)) => Kind::Count(intern(list)),
            Some(("list", element)) => Kind::List(self.type_named(element)?),
            Some(("out", element)) => Kind::Out(self.type_named(element)?),
            Some((other, _)) => return Err(format!("expected `count(…)`, `list(…)` or `out(…)`, found `{other}(…)`")),
            None => match PLAIN_KINDS.iter().find(|(known, _)| *known == kind) {
                Some((_, plain)) => *plain,
                None if kind == Type::Float.name() => return Err("a cl_float cannot be passed by value".to_owned()),
                None => Kind::Value(self.type_named(kind)?),
            },
        };
        Ok(Parameter { name: intern(name), kind, role })
    }

    fn type_named(&self, name: &str) -> Result<Type, String> {
        self.types.iter().copied().find(|known| known.name() == name).ok_or_else(|| {
            let known = self.types.iter().map(|known| known.name()).chain(PLAIN_KINDS.map(|(kind, _)| kind));
            match did_you_mean(name, known) {
                hint if hint.is_empty() => {
                    format!("unknown type `{name}`; give a typedef as its integer type, such as cl_ulong")
                }
                hint => format!("unknown type `{name}`{hint}"),
            }
        })
    }
}

fn word<T: FromStr + VariantNames>(what: &str, text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("unknown {what} `{text}`{}", did_you_mean(text, T::VARIANTS)))
}

/// Format 1 had no effects and no roles: names stood for them.
fn format_1_effects(name: &str, returns: Returns) -> impl Iterator<Item = Effect> {
    let holding = [
        (Effect::Retains, name.starts_with("clRetain")),
        (Effect::Releases, name.starts_with("clRelease")),
        (Effect::Enqueues, name.starts_with("clEnqueue")),
        (Effect::Queries, name.starts_with("clGet") && name.contains("Info")),
        (Effect::Launches, name.contains("NDRange")),
        (Effect::Allocates, name.contains("Alloc") && returns == Returns::Address),
    ];
    holding.into_iter().filter_map(|(effect, holds)| holds.then_some(effect))
}

fn format_1_role(name: &str) -> Option<Role> {
    let is_extent = ["offset", "size", "origin", "region", "pitch", "ptr"].iter().any(|part| name.contains(part));
    if name.starts_with("blocking_") { Some(Role::Blocking) } else { is_extent.then_some(Role::Extent) }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
