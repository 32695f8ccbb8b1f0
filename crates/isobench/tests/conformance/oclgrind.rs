//! Oclgrind interprets the kernels, and reports races and accesses outside any array.

use std::{env, process::Command};

use isobench::core::{Api, Vendor};

use crate::{open, shapes, verify};

const NAME: &str = "oclgrind::finds_no_race_and_no_stray_access";

/// Starts itself again under Oclgrind as the only OpenCL driver.
#[test]
fn finds_no_race_and_no_stray_access() {
    if env::var_os("OCLGRIND_DATA_RACES").is_some() {
        let session = open(Api::Opencl);
        assert!(session.info().name.contains("Oclgrind"), "{}", session.info().name);
        let vendors = [Some(Vendor::Nvidia), None].into_iter().cycle();
        let verified = (shapes::draw(5, 2).into_iter().zip(vendors))
            .filter_map(|(case, vendor)| verify(&session, &case, vendor));
        return shapes::assert_all_reached(&verified.collect::<Vec<_>>());
    }
    let log = tempfile::NamedTempFile::new().unwrap();
    let output = Command::new("oclgrind")
        .args(["--data-races", "--uniform-writes", "--local-mem-size", "49152"])
        // It cannot interpret what the compiler leaves of `restrict` in an inlined function.
        .args(["--build-options", "-Drestrict=", "--log"])
        .args([log.path(), &env::current_exe().unwrap()])
        .args(["--exact", NAME])
        .env("OCL_ICD_VENDORS", "/usr/lib/oclgrind/liboclgrind-rt-icd.so")
        .output()
        .expect("oclgrind is installed");
    let printed = String::from_utf8_lossy(&output.stdout);
    let findings = std::fs::read_to_string(log).unwrap();
    assert!(findings.is_empty(), "{findings:.2000}");
    assert!(printed.contains("1 passed"), "{printed}{}", String::from_utf8_lossy(&output.stderr));
}
