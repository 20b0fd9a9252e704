//! Finds scenario and engine files, on disk or built in, and what they extend.

mod built_in;
mod document;
mod location;

pub use built_in::{BuiltIn, Shelf};
pub(crate) use built_in::{RECIPES, RECIPES_FOLDER};
pub use document::Document;
pub(crate) use location::{Location, is_yaml};
