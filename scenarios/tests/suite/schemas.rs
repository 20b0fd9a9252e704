use std::{env, fs, path::Path};

use stepwind_scenarios::{files::Shelf, json_schema};

#[test]
fn the_committed_json_schemas_match_the_types() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs");
    for (shelf, name) in [(Shelf::Library, "scenario"), (Shelf::Engines, "engine")] {
        let (path, fresh) = (docs.join(format!("{name}.schema.json")), json_schema(shelf));
        if env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &fresh).unwrap();
        }
        let advice = "run `UPDATE_SCHEMAS=1 cargo test --workspace --test suite schemas`";
        assert!(
            fs::read_to_string(&path).unwrap() == fresh,
            "{name}.schema.json is stale: {advice}"
        );
    }
}
