//! Work whose result has been seen to be right. Nothing else can be timed.

use isobench_results::{Observed, Outcome, PlanRecord, Round, Success, Work};

use crate::{
    Fault, Policy, Session,
    timing::{Sampler, Subject},
};

pub struct Verified<'s> {
    pub(crate) session: &'s Session,
    pub work: Work,
    pub plan: Option<PlanRecord>,
    pub library: Option<String>,
    /// The relative error against wider arithmetic, for arithmetic.
    pub error: Option<f64>,
    pub observed: Option<Observed>,
    /// Absent if there is nothing to time.
    pub(crate) sampler: Option<Sampler<'s>>,
}

impl<'s> Verified<'s> {
    /// For work that has checked itself. It counts no bytes or operations.
    pub(crate) fn new(session: &'s Session) -> Self {
        Self {
            session,
            work: Work::default(),
            plan: None,
            library: None,
            error: None,
            observed: None,
            sampler: None,
        }
    }

    pub(crate) fn timing(self, subject: impl Subject + 's) -> Self {
        Self { sampler: Some(Sampler::new(self.session, Box::new(subject))), ..self }
    }

    pub(crate) fn observing(session: &'s Session, observed: Observed) -> Self {
        Self { observed: Some(observed), ..Self::new(session) }
    }

    /// The outcome of verification alone.
    pub fn untimed(&self) -> Outcome {
        self.outcome(vec![])
    }

    /// More samples, if it has times.
    pub fn sample(&mut self, policy: Policy) -> Result<Option<Round>, Fault> {
        self.sampler.as_mut().map(|sampler| sampler.sample(policy)).transpose()
    }

    /// The outcome with one round of samples.
    pub fn measure(mut self) -> Result<Outcome, Fault> {
        let round = self.sample(Policy::ROUND)?;
        Ok(self.outcome(Vec::from_iter(round)))
    }

    fn outcome(&self, rounds: Vec<Round>) -> Outcome {
        Outcome::Ok(Success {
            work: self.work,
            plan: self.plan.clone(),
            library: self.library.clone(),
            error: self.error,
            observed: self.observed.clone(),
            rounds,
        })
    }
}
