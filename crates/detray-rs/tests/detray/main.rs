//! Tests of the library through its public interface.

mod actors;
mod alignment;
mod back_ends;
mod check;
mod export;
mod extrapolator;
mod files;
mod intersections;
mod jacobians;
mod lanes;
mod many_layers;
mod material;
mod navigation;
mod shared;
mod support;
