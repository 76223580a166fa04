//! Levada's module interface for Rust 1.63 or later. It needs only std.
//!
//! Implement [`Node`] for a type that has a `Default`, and name that type in `levada::export!(…)`.
//! An error that a method returns, or a panic, fails the step with its message.
#![allow(dead_code)]

use std::cell::RefCell;
use std::fmt::{self, Write};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The events of one step, in their order. A port is its position among the inputs or the outputs.
#[allow(unused_variables)]
pub trait Node {
    /// `step` has `node`, the id in the manifest, and the names of the `inputs` and `outputs`. It is too early to send.
    fn start(&mut self, step: &Json) -> Result {
        Ok(())
    }
    /// Comes again after [`change_settings`].
    fn settings(&mut self, settings: &Json) -> Result {
        Ok(())
    }
    /// For each wired input. If it carries a table, `schema` is an Arrow IPC stream with no batch.
    fn input(&mut self, port: usize, schema: &[u8]) -> Result {
        Ok(())
    }
    /// A value, or an Arrow IPC stream of the schema and one batch.
    fn batch(&mut self, port: usize, data: &[u8]) -> Result {
        Ok(())
    }
    fn end(&mut self, port: usize) -> Result {
        Ok(())
    }
    fn finish(&mut self) -> Result {
        Ok(())
    }
}

mod host {
    #[link(wasm_import_module = "levada")]
    extern "C" {
        pub fn send(port: usize, data: *const u8, size: usize);
        pub fn log(text: *const u8, size: usize);
        pub fn change_settings(json: *const u8, size: usize);
        pub fn fail(text: *const u8, size: usize);
    }
}

/// `data` is in the output's data format.
pub fn send(port: usize, data: impl AsRef<[u8]>) {
    let data = data.as_ref();
    unsafe { host::send(port, data.as_ptr(), data.len()) }
}

pub fn log(text: impl fmt::Display) {
    let text = text.to_string();
    unsafe { host::log(text.as_ptr(), text.len()) }
}

/// `changes` is an object, whose keys replace those of the settings.
pub fn change_settings(changes: &Json) {
    let json = changes.to_string();
    unsafe { host::change_settings(json.as_ptr(), json.len()) }
}

fn fail(reason: impl fmt::Display) {
    let text = reason.to_string();
    unsafe { host::fail(text.as_ptr(), text.len()) }
}

thread_local! {
    static NODE: RefCell<Option<Box<dyn Node>>> = RefCell::new(None);
    /// Of 16-byte words, so that Arrow's buffers can be read in place.
    static BUFFER: RefCell<Vec<Word>> = RefCell::new(Vec::new());
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Word([u8; 16]);

#[no_mangle]
extern "C" fn levada_buffer(size: usize) -> *mut u8 {
    BUFFER.with(|buffer| {
        let (mut buffer, words) = (buffer.borrow_mut(), size / 16 + 1);
        if buffer.len() < words {
            // The old room is given up first, so that the two are never held at once.
            *buffer = Vec::new();
            buffer.resize(words, Word([0; 16]));
        }
        buffer.as_mut_ptr().cast()
    })
}

unsafe fn payload<'a>(data: *const u8, size: usize) -> &'a [u8] {
    // An empty payload may have a null address, which a slice must not.
    if size == 0 { &[] } else { std::slice::from_raw_parts(data, size) }
}

#[doc(hidden)]
pub unsafe fn start<T: Node + Default + 'static>(data: *const u8, size: usize) {
    std::panic::set_hook(Box::new(|panic| fail(panic)));
    let mut node = T::default();
    Json::parse(payload(data, size)).and_then(|step| node.start(&step)).unwrap_or_else(fail);
    NODE.with(|slot| *slot.borrow_mut() = Some(Box::new(node)));
}

#[no_mangle]
unsafe extern "C" fn levada_event(event: u32, port: usize, data: *const u8, size: usize) {
    let data = payload(data, size);
    NODE.with(|slot| {
        let mut slot = slot.borrow_mut();
        let node = slot.as_mut().expect("levada_start comes before any event");
        let outcome = match event {
            0 => Json::parse(data).and_then(|settings| node.settings(&settings)),
            1 => node.input(port, data),
            2 => node.batch(port, data),
            3 => node.end(port),
            4 => node.finish(),
            _ => Ok(()),
        };
        outcome.unwrap_or_else(fail)
    })
}

/// Makes a type the module's node.
macro_rules! export {
    ($node:ty) => {
        #[no_mangle]
        unsafe extern "C" fn levada_start(data: *const u8, size: usize) {
            $crate::levada::start::<$node>(data, size)
        }
    };
}
pub(crate) use export;

/// Settings, and what `application/json` ports carry. `to_string()` gives its text.
#[derive(Clone, Debug, PartialEq)]
pub enum Json {
    Null,
    Bool(bool),
    /// As it was written, so that no digit is lost.
    Number(String),
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn parse(bytes: &[u8]) -> Result<Json> {
        let mut reader = Reader(std::str::from_utf8(bytes)?);
        match reader.value() {
            Some(value) if reader.0.trim().is_empty() => Ok(value),
            _ => Err(format!("not JSON, near byte {}", bytes.len() - reader.0.len()).into()),
        }
    }

    pub fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
        Json::Object(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Json::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Json::Number(digits) = self { digits.parse().ok() } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Json::Number(digits) = self { digits.parse().ok() } else { None }
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Json] {
        if let Json::List(items) = self { items } else { &[] }
    }
}

/// A key that is not there gives `Null`.
impl std::ops::Index<&str> for Json {
    type Output = Json;

    fn index(&self, key: &str) -> &Json {
        let entries = if let Json::Object(entries) = self { &entries[..] } else { &[] };
        entries.iter().find(|entry| entry.0 == key).map_or(&Json::Null, |entry| &entry.1)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Json {
        Json::Text(text.to_owned())
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Json {
        Json::Number(number.to_string())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let comma = |index| if index > 0 { "," } else { "" };
        match self {
            Json::Null => out.write_str("null"),
            Json::Bool(truth) => write!(out, "{truth}"),
            Json::Number(digits) => out.write_str(digits),
            Json::Text(text) => {
                out.write_char('"')?;
                for letter in text.chars() {
                    match letter {
                        '"' | '\\' | '\0'..='\x1f' => write!(out, "\\u{:04x}", letter as u32)?,
                        _ => out.write_char(letter)?,
                    }
                }
                out.write_char('"')
            }
            Json::List(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(out, "{}{item}", comma(index))?;
                }
                out.write_char(']')
            }
            Json::Object(entries) => {
                out.write_char('{')?;
                for (index, (key, value)) in entries.iter().enumerate() {
                    write!(out, "{}{}:{value}", comma(index), Json::from(key.as_str()))?;
                }
                out.write_char('}')
            }
        }
    }
}

/// The JSON text that is still to be read.
struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn takes(&mut self, word: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(word).map(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self) -> Option<Json> {
        for (word, value) in [("null", Json::Null), ("true", Json::Bool(true)), ("false", Json::Bool(false))] {
            if self.takes(word) {
                return Some(value);
            }
        }
        if self.takes("\"") {
            self.text().map(Json::Text)
        } else if self.takes("[") {
            self.until("]", Self::value).map(Json::List)
        } else if self.takes("{") {
            self.until("}", Self::entry).map(Json::Object)
        } else {
            let size = self.0.bytes().take_while(|byte| b"+-.0123456789eE".contains(byte)).count();
            let (digits, rest) = self.0.split_at(size);
            self.0 = rest;
            digits.parse::<f64>().ok().map(|_| Json::Number(digits.to_owned()))
        }
    }

    fn entry(&mut self) -> Option<(String, Json)> {
        let key = self.takes("\"").then(|| self.text())??;
        Some((key, self.takes(":").then(|| self.value())??))
    }

    fn until<T>(&mut self, closer: &str, read: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.takes(closer) {
            if !items.is_empty() && !self.takes(",") {
                return None;
            }
            items.push(read(self)?);
        }
        Some(items)
    }

    /// Gathered as UTF-16, since an escape may be half of a letter.
    fn text(&mut self) -> Option<String> {
        let mut units = Vec::new();
        loop {
            let (plain, rest) = self.0.split_at(self.0.find(['"', '\\'])?);
            units.extend(plain.encode_utf16());
            if let Some(rest) = rest.strip_prefix('"') {
                self.0 = rest;
                return String::from_utf16(&units).ok();
            }
            let (unit, size) = match rest.get(1..2)? {
                "u" => (u16::from_str_radix(rest.get(2..6)?, 16).ok()?, 6),
                letter => (b"\"\\/\x08\x0c\n\r\t"["\"\\/bfnrt".find(letter)?].into(), 2),
            };
            units.push(unit);
            self.0 = &rest[size..];
        }
    }
}
