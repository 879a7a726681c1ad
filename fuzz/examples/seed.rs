//! Writes each target's seed inputs into `corpus`, and checks that its reader accepts them.

use std::fs;
use std::path::Path;

fn main() -> traccc_fuzz::Outcome {
    for (target, read, seeds) in traccc_fuzz::seeds::targets() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        fs::create_dir_all(&folder)?;
        for (index, seed) in seeds.iter().enumerate() {
            read(seed).map_err(|error| format!("seed {index} of {target}: {error}"))?;
            fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
