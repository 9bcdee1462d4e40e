//! What the signature table says about a function.

use std::{
    cmp::Ordering,
    collections::HashMap,
    fmt,
    hash::{Hash, Hasher},
    ops::Deref,
    ptr,
    sync::{LazyLock, Mutex, PoisonError},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    Effect, Effects, Extension, Handle, Layout, Role, Type, Version, cuda,
    names::{self, Name},
    signatures::SIGNATURES,
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Signature<Parameters = &'static [Parameter]> {
    #[serde(deserialize_with = "names::deserialize")]
    pub name: Name,
    pub family: Family,
    pub origin: Origin,
    /// Among the functions of its extension's file.
    pub position: usize,
    pub effects: Effects,
    /// The built-in capabilities without which it must fail. An extension's functions need only their extension.
    #[serde(skip)]
    pub needs: &'static [&'static str],
    pub returns: Returns,
    pub parameters: Parameters,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
pub enum Family {
    Platform,
    Context,
    Queue,
    Buffer,
    Image,
    Sampler,
    Pipe,
    #[strum(to_string = "SVM")]
    #[serde(rename = "SVM")]
    Svm,
    Program,
    Kernel,
    Launch,
    Event,
    Extension,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// Core from this version on.
    Core(Version),
    /// An extension, and its first revision with these parameters.
    Extension(#[serde(deserialize_with = "names::deserialize")] Name, Version),
    /// CUDA's driver API.
    Cuda,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Returns {
    Status,
    Object(Handle),
    Address,
    Nothing,
    /// A C `int` that is no OpenCL code, so the case must look at it itself.
    Integer,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    #[serde(deserialize_with = "names::deserialize")]
    pub name: Name,
    pub kind: Kind,
    pub role: Option<Role>,
}

impl Parameter {
    /// Whether a wrong value here sends the driver to the wrong bytes.
    pub fn locates_memory(&self) -> bool {
        matches!(self.kind, Kind::Value(Type::Handle(Handle::Mem)) | Kind::List(Type::Handle(Handle::Mem)))
            || self.role.is_some_and(|role| role != Role::Blocking)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Value(Type),
    /// A `cl_uint` that holds the length of the named list.
    Count(#[serde(deserialize_with = "names::deserialize")] Name),
    List(Type),
    /// Pointer-sized names and values, ended by 0.
    Properties,
    Out(Type),
    Text,
    /// A `void *`, to be read or written.
    Memory,
    Struct(Layout),
    Callback,
    Errcode,
}

impl Kind {
    /// The type of the word that is passed.
    #[inline]
    pub fn passed_as(self) -> Type {
        match self {
            Self::Value(passed) => passed,
            Self::Count(_) => Type::UInt,
            _ => Type::Pointer,
        }
    }
}

/// As many as the longest signature has.
pub const MAX_PARAMETERS: usize = 16;

/// A function with a known signature.
#[derive(Clone, Copy)]
pub struct Function(&'static Signature);

impl Function {
    /// OpenCL's: the core, and then each declared extension's.
    pub fn all() -> impl Iterator<Item = Self> {
        SIGNATURES.iter().map(Self).chain(Extension::all().iter().flat_map(|extension| &extension.functions).copied())
    }

    pub fn named(name: &str) -> Option<Self> {
        let added = || Extension::all().iter().flat_map(|extension| &extension.functions).find(|it| it.name == name);
        Self::core(name).or_else(|| added().copied())
    }

    pub(super) fn core(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Function>> =
            LazyLock::new(|| SIGNATURES.iter().map(|signature| (signature.name, Function(signature))).collect());
        BY_NAME.get(name).copied()
    }

    /// A case may call CUDA too, whose functions appear in no report.
    pub fn callable(name: &str) -> Option<Self> {
        Self::named(name).or_else(|| cuda::SIGNATURES.iter().find(|signature| signature.name == name).map(Self))
    }

    /// Equal declarations give the same function.
    pub(super) fn declared(signature: Signature<Vec<Parameter>>) -> Self {
        static KNOWN: Mutex<Vec<Function>> = Mutex::new(Vec::new());
        let Signature { name, family, origin, position, effects, needs, returns, parameters } = signature;
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let is_same = |it: &Function| {
            (it.name, it.origin, it.position, it.effects, it.returns, it.parameters)
                == (name, origin, position, effects, returns, &parameters)
        };
        cuda::SIGNATURES.iter().map(Self).chain(known.iter().copied()).find(is_same).unwrap_or_else(|| {
            let parameters = &*parameters.leak();
            let function = Self(Box::leak(Box::new(Signature {
                name,
                family,
                origin,
                position,
                effects,
                needs,
                returns,
                parameters,
            })));
            known.push(function);
            function
        })
    }

    #[inline]
    pub fn position(self, parameter: &str) -> Option<usize> {
        self.parameters.iter().position(|candidate| candidate.name == parameter)
    }

    #[inline]
    pub fn extension(self) -> Option<&'static str> {
        match self.origin {
            Origin::Core(_) | Origin::Cuda => None,
            Origin::Extension(name, _) => Some(name),
        }
    }

    pub fn since(self) -> Version {
        match self.origin {
            Origin::Core(version) => version,
            Origin::Extension(..) | Origin::Cuda => Version::FIRST,
        }
    }

    pub fn takes_handle_first(self) -> bool {
        self.parameters.first().is_some_and(|first| matches!(first.kind, Kind::Value(Type::Handle(_))))
    }

    /// Where the function puts the event of the command that it enqueues.
    #[inline]
    pub fn event_output(self) -> Option<usize> {
        self.parameters.iter().position(|parameter| matches!(parameter.kind, Kind::Out(Type::Handle(Handle::Event))))
    }

    #[inline]
    pub fn does(self, effect: Effect) -> bool {
        self.effects.has(effect)
    }

    #[inline]
    pub fn position_of(self, role: Role) -> Option<usize> {
        self.parameters.iter().position(|parameter| parameter.role == Some(role))
    }

    /// Whether it starts work that reads or writes memory, unlike a marker or a barrier.
    pub fn touches_memory(self) -> bool {
        self.does(Effect::Enqueues) && !self.does(Effect::Orders)
    }

    /// Whether it runs the driver's compiler or linker.
    #[inline]
    pub fn builds(self) -> bool {
        [Effect::Builds, Effect::Compiles, Effect::Links].into_iter().any(|effect| self.does(effect))
    }

    /// The function that drops a reference to such an object.
    pub fn releasing(handle: Handle) -> Option<Self> {
        let takes = Kind::Value(Type::Handle(handle));
        let releases = |it: &Self| it.does(Effect::Releases) && matches!(it.parameters, [only] if only.kind == takes);
        SIGNATURES.iter().map(Self).find(releases).or_else(|| Self::all().find(releases))
    }

    pub fn specification_url(self) -> String {
        let own = self.extension().and_then(Extension::named).and_then(|extension| extension.specification.clone());
        own.unwrap_or_else(|| {
            format!("https://registry.khronos.org/OpenCL/specs/unified/html/OpenCL_API.html#{}", self.name)
        })
    }
}

impl Deref for Function {
    type Target = Signature;

    fn deref(&self) -> &Signature {
        self.0
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        ptr::hash(self.0, hasher);
    }
}

/// As [`Function::all`] gives them.
impl Ord for Function {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |function: &Self| (function.extension(), function.position, ptr::from_ref(function.0));
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Function {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A worker reads no files, so it is sent the whole signature of a function that is not in the core.
#[derive(Serialize, Deserialize)]
enum Sent<S> {
    Core(String),
    Declared(S),
}

impl Serialize for Function {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.origin {
            Origin::Core(_) => Sent::Core(self.name.to_owned()),
            _ => Sent::Declared(self.0),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Function {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Sent::deserialize(deserializer)? {
            Sent::Core(name) => Self::core(&name).ok_or_else(|| serde::de::Error::custom("no such core function")),
            Sent::Declared(signature) => Ok(Self::declared(signature)),
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
