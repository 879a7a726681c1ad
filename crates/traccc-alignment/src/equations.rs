//! The normal equations of the global χ², summed over tracks.
//!
//! With the derivatives D of a track's rows with respect to the global parameters, the matrix is H = Σ Dᵀ W D and the
//! right-hand side is g = Σ Dᵀ W r. H is kept as sparse blocks of 3 × 3, below and on its diagonal.

use algebra::with_best_instructions;
use rayon::prelude::*;

use crate::linear_track::{LinearTrack, OUTLIER};
use crate::parameters::Derivative;

/// The number of parts into which a product with H is split. It is fixed, so that sums have one order on any machine.
const PARTS: usize = 8;

type Block = [[f64; 3]; 3];

/// The equations of the three parameters of one block.
#[derive(Clone, Debug, Default)]
struct BlockRow {
    /// The sorted columns that have a block, each with its place in `blocks`. The last is the diagonal.
    columns: Vec<[u32; 2]>,
    blocks: Vec<Block>,
    gradient: [f64; 3],
    /// The sum of the squares of the tracks' terms in `gradient`.
    squares: [f64; 3],
    /// The gradient of each replica.
    replicas: Vec<[f32; 3]>,
}

impl BlockRow {
    /// Returns the block of `column`, which is at the place `from` or later among the columns, and that place.
    #[inline(always)]
    fn block(&mut self, column: u32, from: usize) -> (&mut Block, usize) {
        let place = match self.columns.get(from) {
            Some(&[next, _]) if next >= column => from,
            _ => from + self.columns[from..].partition_point(|entry| entry[0] < column),
        };
        if self.columns.get(place).is_none_or(|entry| entry[0] != column) {
            if self.blocks.len() == self.blocks.capacity() {
                // Doubling would leave a quarter of the memory unused.
                self.blocks.reserve_exact(8 + self.blocks.len() / 8);
            }
            self.columns.insert(place, [column, self.blocks.len() as u32]);
            self.blocks.push([[0.0; 3]; 3]);
        }
        (&mut self.blocks[self.columns[place][1] as usize], place)
    }

    /// Adds a track. `own` are its derivatives for this block, and `lower` those for this and all earlier blocks.
    #[inline(always)]
    fn add(
        &mut self,
        track: &LinearTrack,
        own: &[Derivative],
        lower: &[Derivative],
        replicas: usize,
        scratch: &mut Vec<[f64; 3]>,
    ) {
        let (weight, mut gradient) = (track.robust_weight(OUTLIER), [0.0; 3]);
        // The scratch array becomes W D for this block.
        scratch.clear();
        scratch.resize(track.rows.len(), [0.0; 3]);
        for &Derivative { row, values, .. } in own {
            let values = values.map(|value| value * weight);
            for (product, weight) in scratch.iter_mut().zip(track.weights_of(row as usize)) {
                (0..3).for_each(|i| product[i] += weight * values[i]);
            }
            (0..3).for_each(|i| gradient[i] += values[i] * track.weighted[row as usize]);
        }
        let mut from = 0;
        for other in lower.chunk_by(|a, b| a.block == b.block) {
            let (block, place) = self.block(other[0].block, from);
            for &Derivative { row, values, .. } in other {
                let product = scratch[row as usize];
                (0..3).for_each(|i| (0..3).for_each(|j| block[i][j] += product[i] * values[j]));
            }
            from = place + 1;
        }
        for i in 0..3 {
            self.gradient[i] += gradient[i];
            self.squares[i] += gradient[i].powi(2);
        }
        self.replicas.resize(replicas, [0.0; 3]);
        let mut random = fastrand::Rng::with_seed(track.group);
        for replica in &mut self.replicas {
            let sign = if random.bool() { 1.0 } else { -1.0 };
            (0..3).for_each(|i| replica[i] += sign * gradient[i] as f32);
        }
    }
}

/// H and g, and *replicas* of g in which each group of tracks has a random sign. The solutions for those scatter as
/// the true one would between samples. That is the wild bootstrap (C. F. J. Wu, Ann. Stat. 14 (1986) 1261).
pub(crate) struct Equations {
    rows: Vec<BlockRow>,
    pub replicas: usize,
}

impl Equations {
    pub fn new(parameters: usize, replicas: usize) -> Self {
        Self { rows: vec![BlockRow::default(); parameters / 3], replicas }
    }

    /// Adds tracks, each with its derivatives. One thread sums each block row, in the order of the tracks.
    pub fn add(&mut self, tracks: &[(&LinearTrack, Vec<Derivative>)]) {
        // Rows are dealt out in pairs, since only one of a module's two may be in use.
        let (threads, replicas) = (rayon::current_num_threads(), self.replicas);
        let mut hands = Vec::from_iter((0..threads).map(|_| Vec::new()));
        self.rows
            .chunks_mut(2)
            .enumerate()
            .for_each(|(pair, rows)| hands[pair % threads].push(rows));
        hands.into_par_iter().enumerate().for_each(|(thread, mut hand)| {
            let mut scratch = Vec::new();
            with_best_instructions(
                #[inline(always)]
                || {
                    for (track, derivatives) in tracks {
                        let mut end = 0;
                        for own in derivatives.chunk_by(|a, b| a.block == b.block) {
                            let block = own[0].block as usize;
                            end += own.len();
                            if block / 2 % threads == thread {
                                let row = &mut hand[block / 2 / threads][block % 2];
                                row.add(track, own, &derivatives[..end], replicas, &mut scratch);
                            }
                        }
                    }
                },
            );
        });
    }

    fn collect(&self, of: impl Fn(&BlockRow) -> [f64; 3]) -> Vec<f64> {
        self.rows.iter().flat_map(of).collect()
    }

    pub fn gradient(&self) -> Vec<f64> {
        self.collect(|row| row.gradient)
    }

    /// Returns the variance of each element of the gradient, as the scatter of the tracks shows it.
    pub fn gradient_variances(&self) -> Vec<f64> {
        self.collect(|row| row.squares)
    }

    pub fn replica(&self, replica: usize) -> Vec<f64> {
        self.collect(|row| {
            row.replicas.get(replica).map_or([0.0; 3], |values| values.map(f64::from))
        })
    }

    pub fn diagonal(&self) -> Vec<f64> {
        self.collect(|row| {
            row.columns
                .last()
                .map_or([0.0; 3], |&[_, place]| [0, 1, 2].map(|i| row.blocks[place as usize][i][i]))
        })
    }

    /// Returns the part of H for the first `size` parameters.
    pub fn corner(&self, size: usize) -> nalgebra::DMatrix<f64> {
        let mut corner = nalgebra::DMatrix::zeros(size, size);
        for (index, row) in self.rows[..size / 3].iter().enumerate() {
            for &[column, place] in &row.columns {
                for (i, values) in row.blocks[place as usize].iter().enumerate() {
                    (0..3)
                        .for_each(|j| corner[(3 * index + i, 3 * column as usize + j)] = values[j]);
                }
            }
        }
        corner.fill_upper_triangle_with_lower_triangle();
        corner
    }

    /// Returns H `vector`.
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let (vector, _) = vector.as_chunks::<3>();
        let part = |part: usize| {
            let (mut product, mut columns) = (vec![[0.0; 3]; vector.len()], Vec::new());
            for (index, row) in
                self.rows.iter().enumerate().filter(|(index, _)| index / 2 % PARTS == part)
            {
                // The blocks are read in the order in which they are stored.
                columns.resize(row.columns.len(), 0);
                row.columns
                    .iter()
                    .for_each(|&[column, place]| columns[place as usize] = column as usize);
                let (own, mut sum) = (vector[index], [0.0; 3]);
                for (block, &column) in row.blocks.iter().zip(&columns) {
                    let other = vector[column];
                    (0..3).for_each(|i| {
                        sum[i] +=
                            block[i][0] * other[0] + block[i][1] * other[1] + block[i][2] * other[2]
                    });
                    if column != index {
                        let product = &mut product[column];
                        (0..3).for_each(|j| {
                            product[j] +=
                                block[0][j] * own[0] + block[1][j] * own[1] + block[2][j] * own[2]
                        });
                    }
                }
                (0..3).for_each(|i| product[index][i] += sum[i]);
            }
            product.into_flattened()
        };
        let mut parts: Vec<_> = (0..PARTS).into_par_iter().map(part).collect();
        let mut product = parts.swap_remove(0);
        parts
            .iter()
            .for_each(|part| product.iter_mut().zip(part).for_each(|(sum, term)| *sum += term));
        product
    }
}
