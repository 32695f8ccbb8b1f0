//! Cuts a box of the array into smaller ones, which have only a few shapes.

use super::axis::{Axis, Corner, INPUT, Side};

/// An axis in `count` steps, of which the last takes what is left.
#[derive(Clone, Copy)]
pub struct Cut {
    pub axis: Axis,
    pub step: usize,
    pub count: usize,
}

impl Cut {
    /// A remainder under half a step joins the last one, since slivers fill no vector.
    pub fn new(axis: Axis, step: usize) -> Self {
        Self { axis, step, count: ((axis.extent + step / 2) / step).max(1) }
    }

    /// Joins up to `steps` steps into one, as evenly as they go.
    pub fn coarsened(self, steps: usize) -> Self {
        let steps = self.count.div_ceil(self.count.div_ceil(steps));
        Self { step: self.step * steps, count: self.count.div_ceil(steps), ..self }
    }

    pub fn first(&self) -> Axis {
        if self.count == 1 { self.axis } else { Axis { extent: self.step, ..self.axis } }
    }

    pub fn last(&self) -> Axis {
        Axis { extent: self.axis.extent - (self.count - 1) * self.step, ..self.axis }
    }
}

/// Boxes whose places are worked out from their numbers.
pub struct Grid<Shape> {
    /// Each with the bit that its last step sets in the number of a shape, if that step differs.
    cuts: Vec<(Cut, usize)>,
    pub shapes: Vec<Shape>,
}

impl<Shape> Grid<Shape> {
    /// Boxes are numbered in the order of one side. `shape` gets axes in the order of `cuts`.
    pub fn new(cuts: &[Cut], order: Side, shape: impl Fn(Vec<Axis>) -> Shape) -> Self {
        let mut shapes = 1;
        let with_bit = |&cut: &Cut| {
            let bit = if cut.last().extent == cut.first().extent { 0 } else { shapes };
            shapes += bit;
            (cut, bit)
        };
        let mut cuts: Vec<_> = cuts.iter().map(with_bit).collect();
        let axes = |number: usize| {
            let axis =
                |(cut, bit): &(Cut, _)| if number & bit == 0 { cut.first() } else { cut.last() };
            cuts.iter().map(axis).collect()
        };
        let shapes = (0..shapes).map(axes).map(shape).collect();
        cuts.retain(|(cut, _)| cut.count > 1);
        cuts.sort_by_key(|(cut, _)| cut.axis.stride(order));
        Self { cuts, shapes }
    }

    pub fn count(&self) -> usize {
        self.cuts.iter().map(|(cut, _)| cut.count).product()
    }

    /// The number of a box's shape, and its corner.
    pub fn place(&self, mut number: usize) -> (usize, Corner) {
        let (mut shape, mut corner) = (0, Corner::default());
        for &(Cut { axis, step, count }, bit) in &self.cuts {
            let position = number % count;
            (number, corner) = (number / count, corner + axis.at(position * step));
            shape |= if position == count - 1 { bit } else { 0 };
        }
        (shape, corner)
    }
}

/// Boxes that are few enough to be listed, in the input's order.
pub struct Parts<Shape> {
    pub shapes: Vec<Shape>,
    places: Vec<(usize, Corner)>,
}

impl<Shape> Parts<Shape> {
    /// Cuts `axes` with the steps of `like`.
    pub fn new(axes: &[Axis], like: &[Cut], shape: impl Fn(Vec<Axis>) -> Shape) -> Self {
        let cuts: Vec<Cut> =
            axes.iter().zip(like).map(|(&axis, like)| Cut::new(axis, like.step)).collect();
        let grid = Grid::new(&cuts, INPUT, shape);
        let places = (0..grid.count()).map(|number| grid.place(number)).collect();
        Self { shapes: grid.shapes, places }
    }

    /// The parts of the box at `corner`.
    pub fn at(&self, corner: Corner) -> impl ExactSizeIterator<Item = (&Shape, Corner)> {
        self.places.iter().map(move |&(shape, offset)| (&self.shapes[shape], corner + offset))
    }
}
