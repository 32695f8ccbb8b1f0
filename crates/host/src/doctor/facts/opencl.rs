//! OpenCL's loader, and the drivers that it is told of.

use std::path::{Path, PathBuf};

use super::libraries::{Library, Linker};
use crate::Root;

const VENDORS: &str = "/etc/OpenCL/vendors";

#[derive(Debug)]
pub struct OpenClFacts {
    pub loader: Library,
    pub unversioned_link: bool,
    pub drivers: Vec<Registration>,
}

#[derive(Debug)]
pub struct Registration {
    /// The `.icd` file or the variable that names it.
    pub source: String,
    pub library: Library,
    /// The file has a byte-order mark, a carriage return or spaces, which loaders take as part of the name.
    pub stray_text: bool,
}

impl OpenClFacts {
    pub fn gather(root: &Root, linker: &Linker) -> Self {
        let direct = |variable: &str, name: &str| Registration {
            source: variable.into(),
            library: linker.find(name),
            stray_text: false,
        };
        let from_file = |file: PathBuf| {
            let bytes = root.bytes(&file)?;
            let line = bytes.split(|&byte| byte == b'\n').next()?;
            Some(Registration {
                source: file.display().to_string(),
                library: linker.find(root.text(&file)?.lines().next()?),
                stray_text: line != line.trim_ascii()
                    || encoding_rs::Encoding::for_bom(&bytes).is_some(),
            })
        };
        let set = |name| root.variable(name).filter(|value| !value.is_empty());
        let loader = linker.find("libOpenCL.so.1");
        let listed = set("OCL_ICD_FILENAMES").filter(|_| !ignores_file_names(root, &loader));
        let names = listed.unwrap_or_default().split(':').filter(|name| !name.is_empty());
        let mut drivers: Vec<_> = names.map(|name| direct("OCL_ICD_FILENAMES", name)).collect();
        // OCL_ICD_VENDORS may name a folder, one file in it, or a library.
        let folder = set("OPENCL_VENDOR_PATH").unwrap_or(VENDORS);
        match set("OCL_ICD_VENDORS").unwrap_or(folder) {
            file if file.ends_with(".icd") => {
                drivers.extend(from_file(Path::new(folder).join(file)))
            }
            name if name.contains(".so") => drivers.push(direct("OCL_ICD_VENDORS", name)),
            folder => drivers.extend(root.list(folder, "*.icd").into_iter().filter_map(from_file)),
        }
        Self { loader, unversioned_link: linker.find("libOpenCL.so").loaded().is_some(), drivers }
    }

    /// Whether the loader is told of a driver with this in its name.
    pub fn registers(&self, name: &str) -> bool {
        self.drivers.iter().any(|driver| driver.library.name.contains(name))
    }
}

/// Whether the loader has a name for its other variable and none for OCL_ICD_FILENAMES, as older ocl-icd does.
fn ignores_file_names(root: &Root, loader: &Library) -> bool {
    let bytes = loader.loaded().and_then(|copy| root.bytes(&copy.path)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    text.contains("OCL_ICD_VENDORS") && !text.contains("OCL_ICD_FILENAMES")
}
