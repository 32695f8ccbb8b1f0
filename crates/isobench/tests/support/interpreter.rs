//! Plans for NVIDIA's cards, compiled by NVRTC and run from their PTX.

use std::sync::{Arc, OnceLock};

use isobench::{
    App, Workload,
    core::{Api, Code, DeviceId, DeviceInfo, HostCall, Implementation, MatrixUnits, Plan},
};

use super::{nvrtc, verify_as_planned};

pub fn ptx(plan: &Plan, card: &DeviceInfo) -> String {
    let Some(MatrixUnits::Nvidia { sm }) = card.matrix_units else { panic!("not NVIDIA's") };
    nvrtc(13).compile(&plan.text(), sm, &["--ptxas-options=-O0"]).unwrap().ptx
}

/// Runs a plan that was made for `card`, and returns its error against the reference.
pub fn interpret(workload: &dyn Workload, plan: &Plan, card: &DeviceInfo) -> Result<f64, String> {
    let ptx = ptx(plan, card);
    let (plan, fault) = (plan.clone(), Arc::new(OnceLock::new()));
    let noted = fault.clone();
    let function = move |inputs: &[&[u8]], output: &mut [u8]| {
        if let Err(error) = isobench_ptx::run(&ptx, &plan, inputs, output) {
            noted.get_or_init(|| format!("{error:#}"));
        }
    };
    let code = Code::Host(HostCall::Function(Arc::new(function)));
    let session = App::default().open(DeviceId { api: Api::Cpu, index: 0 }).unwrap();
    match verify_as_planned(&session, workload, Implementation::movement(code)) {
        _ if let Some(fault) = fault.get() => Err(fault.clone()),
        Ok(verified) => Ok(verified.error.unwrap_or_default()),
        Err(wrong) => Err(format!("{wrong:?}")),
    }
}
