use std::ops::Deref;

use serde::{Serialize, Serializer};
use toml::de::DeValue;

use super::reader::{Node, Value};
use super::{Kind, Reader};
use crate::Span;

/// Where a setting is written. For a list's element, `key` is its header or the start of its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub key: Span,
    pub value: Span,
}

/// A key's value, which is its default if the key is absent or invalid.
#[derive(Clone, Debug, Default)]
pub struct Setting<T> {
    pub value: T,
    pub place: Option<Place>,
}

pub type List<T> = Vec<Setting<T>>;

impl<T> Setting<T> {
    pub(super) fn unwritten(value: T) -> Self {
        Self { value, place: None }
    }

    pub fn is_absent(&self) -> bool {
        self.place.is_none()
    }

    pub fn is_written(&self) -> bool {
        self.place.is_some()
    }

    /// The key's span, or the start of the file if it is not written.
    pub fn key_span(&self) -> Span {
        self.place.unwrap_or_default().key
    }

    pub fn value_span(&self) -> Span {
        self.place.unwrap_or_default().value
    }

    pub(super) fn read(&mut self, node: Node, reader: &mut Reader)
    where
        T: Value,
    {
        self.place = Some(node.place);
        if let Some(value) = T::read(node, reader) {
            self.value = value;
        }
    }
}

impl<T: Copy> Setting<T> {
    pub fn get(&self) -> T {
        self.value
    }
}

impl<T: Deref<Target = str>> Setting<Option<T>> {
    pub fn text(&self) -> Option<&str> {
        self.value.as_deref()
    }
}

impl<T: Deref<Target = str>> Setting<List<T>> {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.value.iter().map(|element| &*element.value)
    }
}

impl<T> Deref for Setting<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Without its place, so that two spellings of one spec serialize alike.
impl<T: Serialize> Serialize for Setting<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<T: Value> Value for Option<T> {
    const KIND: Kind = T::KIND;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        T::read(node, reader).map(Some)
    }
}

impl Value for Box<super::Agent> {
    const KIND: Kind = super::Agent::KIND;

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        super::Agent::read(node, reader).map(Box::new)
    }
}

impl<T: Value> Value for List<T> {
    const KIND: Kind = Kind::List(&T::KIND);

    fn read(node: Node, reader: &mut Reader) -> Option<Self> {
        let DeValue::Array(elements) = node.value else { return reader.mismatch(node, Self::KIND) };
        let mut list = Vec::with_capacity(elements.len());
        for element in elements {
            let place = Place { key: element.span().into(), value: element.span().into() };
            if let Some(value) = T::read(Node { value: element.get_ref(), place }, reader) {
                list.push(Setting { value, place: Some(place) });
            }
        }
        Some(list)
    }
}
