/// Declares a table: its struct, its [`Key`](super::Key) list and its reader.
///
/// A key is `name: Type = default, flag(..), ..;`. Its doc comment is what users read, and its flags are the builder
/// methods of `Key`.
macro_rules! table {
    ($table:ident { $(
        $(#[doc = $doc:literal])+
        $name:ident : $type:ty $(= $default:expr)? $(, $flag:ident($($argument:expr)?))*;
    )+ }) => {
        #[derive(Clone, Debug, serde::Serialize)]
        pub struct $table {
            $(
                $(#[doc = $doc])+
                #[serde(skip_serializing_if = "super::Setting::is_absent")]
                pub $name: super::Setting<$type>,
            )+
        }

        impl Default for $table {
            fn default() -> Self {
                Self { $($name: super::Setting::unwritten(None$(.or(Some($default)))?.unwrap_or_default()),)+ }
            }
        }

        impl $table {
            pub const KEYS: &'static [super::Key] = &[$(
                super::Key::new(stringify!($name), concat!($($doc, "\n"),+), <$type as super::reader::Value>::KIND)
                    $(.defaulting(|| serde_json::json!(std::convert::identity::<$type>($default))))?
                    $(.$flag($($argument)?))*,
            )+];

            /// Where the key of this name is written.
            pub fn span_of(&self, name: &str) -> Option<crate::Span> {
                let places = [$((stringify!($name), self.$name.place)),+];
                places.into_iter().find(|(key, _)| *key == name)?.1.map(|place| place.key)
            }
        }

        impl super::reader::Table for $table {
            const KEYS: &'static [super::Key] = Self::KEYS;

            fn set(&mut self, name: &str, node: super::reader::Node, reader: &mut super::Reader) {
                $(if name == stringify!($name) {
                    return self.$name.read(node, reader);
                })+
            }
        }
    };
}

/// Declares the words that a key may hold.
macro_rules! choice {
    ($choice:ident { $($(#[doc = $doc:literal])+ $variant:ident = $name:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $choice {
            $($(#[doc = $doc])+ #[serde(rename = $name)] $variant,)+
        }

        impl Default for $choice {
            fn default() -> Self {
                [$(Self::$variant),+][0]
            }
        }

        impl super::reader::Value for $choice {
            const KIND: super::Kind = super::Kind::Choice(&[$(super::Choice {
                name: $name,
                doc: concat!($($doc),+).trim_ascii_start(),
            },)+]);

            fn read(node: super::reader::Node, reader: &mut super::Reader) -> Option<Self> {
                reader.choose(node, Self::KIND).map(|index| [$(Self::$variant),+][index])
            }
        }
    };
}
