//! From a `#[cube]` function and its arguments to a launch.

use cubecl::ir::{ElemType, UIntKind};
use cubecl::prelude::*;

/// One compiled form of a `#[cube]` function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    pub name: &'static str,
    pub threads: usize,
    /// The values of its `#[comptime]` parameters.
    pub constants: [usize; 4],
    pub expand: fn(&mut Signature),
}

/// What tells compiled forms apart: the name, the threads and the constants.
pub(super) type KernelKey = (&'static str, usize, [usize; 4]);

impl Kernel {
    pub(super) fn key(&self) -> KernelKey {
        (self.name, self.threads, self.constants)
    }

    pub fn define(&self) -> KernelDefinition {
        let mut builder = KernelBuilder::new();
        AddressType::U32.register(&mut builder.scope);
        let mut signature = Signature { builder, constants: self.constants.into_iter() };
        (self.expand)(&mut signature);
        let settings = KernelSettings::default()
            .cube_dim(CubeDim::new_1d(self.threads as u32))
            .address_type(AddressType::U32)
            .kernel_name(self.name);
        signature.builder.build(settings)
    }
}

/// Declares a kernel's parameters, one after another.
pub(crate) struct Signature {
    pub builder: KernelBuilder,
    constants: std::array::IntoIter<usize, 4>,
}

impl Signature {
    pub fn input<T: CubePrimitive>(&mut self) -> NativeExpand<Array<T>> {
        self.builder.input_array(T::as_type(&self.builder.scope)).into()
    }

    pub fn output<T: CubePrimitive>(&mut self) -> NativeExpand<Array<T>> {
        self.builder.output_array(T::as_type(&self.builder.scope)).into()
    }

    pub fn scalar(&mut self) -> NativeExpand<usize> {
        self.builder.scalar(ElemType::UInt(UIntKind::U32).into()).into()
    }

    pub fn constant(&mut self) -> usize {
        self.constants.next().expect("a kernel has at most four constants")
    }
}

/// Queues a `#[cube]` function on a grid of cubes. Its parameters must come in the order given
/// here: arrays that it reads, arrays that it writes, `usize` scalars, `usize` constants.
///
/// Indices are not checked on the card: a checked launch would clamp a bad one and carry on.
macro_rules! launch {
    (
        $queue:expr, $kernel:ident, $grid:expr, $threads:expr,
        reads [$($input:expr),*], writes [$($output:expr),*],
        scalars [$($scalar:expr),*] $(, constants [$($constant:expr),*])? $(,)?
    ) => {{
        let given: &[usize] = &[$($($constant),*)?];
        let kernel = $crate::driver::Kernel {
            name: stringify!($kernel),
            threads: $threads,
            constants: std::array::from_fn(|at| given.get(at).copied().unwrap_or(0)),
            expand: |signature: &mut $crate::driver::Signature| {
                launch!(
                    @declare signature $kernel ()
                    $(input $input;)* $(output $output;)* $(scalar $scalar;)*
                    $($(constant $constant;)*)?
                );
            },
        };
        let grid = $grid;
        $queue.launch(&kernel, grid, &[$($input,)* $($output),*], &[$($scalar),*])
    }};
    (@declare $signature:ident $kernel:ident ($($done:ident)*) $kind:ident $_:expr; $($rest:tt)*) => {
        let parameter = $signature.$kind();
        launch!(@declare $signature $kernel ($($done)* parameter) $($rest)*);
    };
    (@declare $signature:ident $kernel:ident ($($done:ident)*)) => {
        $kernel::expand(&mut $signature.builder.scope, $($done),*)
    };
}
pub(crate) use launch;
