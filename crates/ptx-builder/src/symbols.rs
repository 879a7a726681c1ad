//! Removing from symbol names the hashes that depend on the checkout's path.

use std::collections::HashMap;

/// The prefixes of the symbol names that contain a hash. Such names belong to statics, constants
/// and functions that were not inlined.
const HASHED: [&str; 5] = ["_ZN", "_RN", "_RI", "anon_$_", "alloc_"];
/// PTX names a function's parameter by the function's name, this text and the parameter's index.
const PARAMETER: &str = "_param_";

fn is_part_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// Returns `ptx` with the hashed symbols renamed to `symbol0`, `symbol1` and so on, in the order of
/// their first appearance.
pub(crate) fn renamed(ptx: &str) -> String {
    let (mut numbers, mut out) = (HashMap::new(), String::new());
    for piece in ptx.split_inclusive(|c| !is_part_of_name(c)) {
        if HASHED.iter().any(|start| piece.starts_with(start)) {
            let name = piece.trim_end_matches(|c| !is_part_of_name(c));
            let name = name.rsplit_once(PARAMETER).map_or(name, |(function, _)| function);
            let next = numbers.len();
            out +=
                &format!("symbol{}{}", numbers.entry(name).or_insert(next), &piece[name.len()..]);
        } else {
            out += piece;
        }
    }
    out
}

#[test]
fn a_function_and_its_parameters_keep_one_name() {
    let ptx = ".func _ZN1f17habE(.param _ZN1f17habE_param_0) { mov %r1, anon_$_9f_$_0; call _ZN1f17habE; }";
    let expected = ".func symbol0(.param symbol0_param_0) { mov %r1, symbol1; call symbol0; }";
    assert_eq!(renamed(ptx), expected);
}
