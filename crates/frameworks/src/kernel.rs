//! A framework's calls, alone and recorded.

use std::{any::Any, cell::OnceCell, rc::Rc};

use isobench_core::{Buffer, Dtype, Error, FrameworkCall, Invocation, Kernel, Recording, Result};

use crate::{
    adapter::Adapter,
    buffer::handle,
    protocol::{Call, Command, Handle},
};

/// Work that is one command.
pub struct Simple<F>(pub F);

impl<F: Fn(&[&dyn Buffer]) -> Result<()> + 'static> Kernel for Simple<F> {
    fn launch(&self, buffers: &[&dyn Buffer]) -> Result<()> {
        self.0(buffers)
    }
}

pub struct Function {
    adapter: Rc<Adapter>,
    handle: Handle,
    library: String,
    /// The ordinary ways of writing the call, of which the first launch finds the fastest.
    ways: u32,
    fastest: OnceCell<u32>,
}

fn describe(FrameworkCall { case, arrays }: &FrameworkCall) -> Result<Call> {
    let argument = |name: &str| case.args.get(name).map_or("", String::as_str);
    let alpha = argument("alpha").parse().unwrap_or(1.0);
    if alpha == 0.0 {
        return Err(Error::unsupported("a program would not multiply where alpha is 0"));
    }
    if case.dtype == Dtype::I8 && (alpha != 1.0 || !argument("beta").is_empty()) {
        return Err(Error::unsupported("the frameworks scale a product in floats"));
    }
    let code = |dtype| match dtype {
        Dtype::Bf16 => "bfloat16",
        Dtype::Fp8 => "float8_e4m3fn",
        _ => dtype.numpy_code(),
    };
    Ok(Call {
        op: case.op.clone(),
        arrays: arrays.iter().map(|(dtype, shape)| (code(*dtype), shape.clone())).collect(),
        axis: argument("axis").parse().unwrap_or_default(),
        perm: argument("perm").split(':').flat_map(str::parse).collect(),
        transposes: [argument("trans").starts_with('t'), argument("trans").ends_with('t')],
        alpha,
        beta: argument("beta").parse().unwrap_or(0.0),
        tf32: case.dtype == Dtype::Tf32,
    })
}

impl Function {
    pub fn define(adapter: &Rc<Adapter>, call: &FrameworkCall, library: &str) -> Result<Self> {
        if call.arrays.iter().any(|(_, shape)| shape.contains(&0)) {
            return Err(Error::unsupported("an empty array gives a framework nothing to do"));
        }
        let handle = adapter.new_handle();
        let ways = adapter.send([Command::Define { new: handle, call: describe(call)? }])?.ways;
        Ok(Self {
            adapter: adapter.clone(),
            handle,
            library: library.into(),
            ways,
            fastest: OnceCell::new(),
        })
    }

    fn command(&self, way: u32, buffers: &[&dyn Buffer]) -> Command {
        Command::Launch {
            function: self.handle,
            way,
            arrays: buffers.iter().map(|&buffer| handle(buffer)).collect(),
        }
    }

    fn fastest_way(&self, buffers: &[&dyn Buffer]) -> Result<u32> {
        const TRIES: usize = 5;
        if let Some(&way) = self.fastest.get().or((self.ways == 1).then_some(&0)) {
            return Ok(way);
        }
        let mut best = (f64::INFINITY, 0);
        for way in (0..self.ways).cycle().take(TRIES * self.ways as usize) {
            let seconds =
                self.adapter.send([self.command(way, buffers), Command::Wait {}])?.seconds;
            best = if seconds < best.0 { (seconds, way) } else { best };
        }
        // The launch that is verified must do all the work itself.
        let output = handle(buffers[buffers.len() - 1]);
        self.adapter.send([Command::Fill { array: output, byte: 0xff }])?;
        Ok(*self.fastest.get_or_init(|| best.1))
    }
}

impl Kernel for Function {
    fn launch(&self, buffers: &[&dyn Buffer]) -> Result<()> {
        self.fastest_way(buffers).map(|way| self.adapter.queue(self.command(way, buffers)))
    }

    fn library(&self) -> Option<String> {
        Some(self.library.clone())
    }
}

/// It is captured at its first replay: a framework wants each call made once before, on real data.
pub struct Graph {
    pub adapter: Rc<Adapter>,
    pub invocations: Vec<Invocation>,
    pub captured: OnceCell<Handle>,
}

impl Graph {
    fn capture(&self) -> Result<Handle> {
        let command = |invocation: &Invocation| {
            let function: Option<&Function> =
                (invocation.kernel.as_ref() as &dyn Any).downcast_ref();
            let function = function
                .ok_or_else(|| Error::unsupported("only a framework's own calls are recorded"))?;
            invocation.launch()?;
            Ok(function
                .command(function.fastest_way(&invocation.arguments())?, &invocation.arguments()))
        };
        let (launches, new) = (
            self.invocations.iter().map(command).collect::<Result<_>>()?,
            self.adapter.new_handle(),
        );
        self.adapter.send([Command::Record { new, launches }]).map(|_| new)
    }
}

impl Recording for Graph {
    fn replay(&self) -> Result<()> {
        let graph = self.captured.get().copied().map_or_else(|| self.capture(), Ok)?;
        self.adapter.queue(Command::Replay { graph: *self.captured.get_or_init(|| graph) });
        Ok(())
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.captured
            .take()
            .into_iter()
            .for_each(|handle| self.adapter.queue(Command::Free { handle }));
    }
}
