// Convolution of images in blocks with 3 x 3 or 5 x 5 filters and stride 1, by Winograd's algorithm.
//
// A tile of 6 x 6 pixels is transformed into 36 planes, each plane is one matrix product over the
// channels, and the results are transformed into 4 x 4 or 2 x 2 outputs. That takes 4 or 2.8 times
// fewer multiplications. In the routines, a row is an image.
#include "compute/wide/packing.h"
#include "compute/wide/winograd_tiles.h"

namespace {

// From a vector for each tap to one in each plane.
template <int kTaps>
HELPER void transform_filters(float* out, Index plane_stride, const float* taps, bool backward) {
  transform_square<Evaluate<kTaps>>(
      [&](int y, int x) INLINED {
        // The gradient of the images is a convolution with the filters turned half round.
        const int tap = y * kTaps + x;
        return load(taps + (backward ? kTaps * kTaps - 1 - tap : tap) * kLanes);
      },
      [&](int y, int x, Vector value) INLINED {
        store(out, value * weight_of(y, x));
        out += plane_stride;
      });
}

template <int kTaps>
void pack(float* packed, float* seen, const float* values, Index filters, Windows w, bool backward) {
  const Panels panels{backward ? filters : w.channels, pitch_of(backward ? w.channels : filters)};
  repack(seen, values, filters, w, backward, [=](const float* taps, Index row, Index col) {
    transform_filters<kTaps>(packed + panels.at(row, col), panels.size(), taps, backward);
  });
}

template <int kTaps>
void convolve(float* out, Side to, const float* in, Side from, const float* packed, Index images,
              Index cost, Index padding_y, Index padding_x, const Finish& finish) {
  constexpr int kSize = kPoints + 1 - kTaps;
  const Tiles tiles(to, kSize, images);
  const Panels panels{from.channels, to.pitch};
  const Index slab = std::min(kSlab, to.pitch);
  // Few tiles at a time stay in the cache; but each chunk reads all the filters again.
  const Index wanted = panels.size() <= 32 * 32 && kLanes == 16 ? 32 : panels.size() <= 64 * 64 ? 24 : 48;
  const Index units = round_up(ceil_div(tiles.count, wanted), thread_count());
  const Index even = ceil_div(tiles.count, units), chunk = even <= 6 ? even : std::min(round_up(even, 6), wanted);
  const Index in_stride = Planes::stride_for(chunk, from.pitch), out_stride = Planes::stride_for(chunk, slab);
  const Index scratch_size = kPlanes * (in_stride + out_stride) + in_stride;
  share_out(ceil_div(tiles.count, chunk), images * cost, scratch_size, [&](Index unit, float* scratch) {
    const Index first = unit * chunk, count = std::min(chunk, tiles.count - first);
    const Planes factors{scratch + in_stride, in_stride, from.pitch};
    // With many channels, the products are long enough for the transforms not to matter.
    const Index ahead = to.pitch == slab && images > 1 ? chunk : 0;
    TileLoader loaders[] = {{in, from, tiles, first + count, ahead, std::max<Index>(kTaps - 1 - padding_y, 0)},
                            {out, to, tiles, first, ahead},
                            {finish.shortcut, to, tiles, first, ahead}};
    read_tiles<FromPixels>(factors, in, from, 0, tiles, first, count, padding_y, padding_x);
    for (Index left = 0; left < to.pitch; left += slab) {
      // The last slab overwrites each plane of factors just after its use, while it is in the cache.
      const bool overwrites = left + slab >= to.pitch && out_stride <= in_stride;
      const Planes products{overwrites ? scratch : factors[kPlanes], overwrites ? in_stride : out_stride,
                            std::min(slab, to.pitch - left)};
      for (Index plane = 0; plane < kPlanes; ++plane) {
        Gathered product{count, products.width, factors[plane], {from.pitch}, from.channels};
        product.out = products[plane];
        product.out_rows = {products.width};
        multiply_packed(product, packed + plane * panels.size(), panels, left);
        for (TileLoader& loader : loaders) loader.load(plane + 1, kPlanes);
      }
      write_tiles<kSize>(out, to, left, products, tiles, first, count, finish);
    }
  });
}

// Transforms up to a vector of filters for `depth` channels, into the planes' columns from `col` on.
// Meanwhile it asks for the channels that follow. `taps` is scratch memory.
template <int kTaps>
void transform_vector_of_filters(Planes planes, Index col, const float* filters, Index count, Index entries,
                                 Index depth, float* taps) {
  constexpr Index kArea = kTaps * kTaps;
  transpose(taps, kLanes, filters, entries, count, depth * kArea);
  for (Index row = 0; row < depth; ++row) {
    for (Index filter = count * row / depth; filter < count * (row + 1) / depth; ++filter) {
      prefetch(filters + filter * entries + depth * kArea, depth * kArea);
    }
    transform_filters<kTaps>(planes[0] + row * planes.width + col, planes.stride, taps + row * kArea * kLanes, false);
  }
}

// For many filters on few tiles. It reads the filters as the parameter holds them, and transforms a
// few at a time, which are used for all the tiles while they are in the cache.
template <int kTaps>
void convolve_unpacked(float* out, Side to, const float* in, Side from, const float* values, Index images,
                       Index cost, Index padding_y, Index padding_x) {
  constexpr int kSize = kPoints + 1 - kTaps;
  constexpr Index kArea = kTaps * kTaps, kDepth = 32;
  const Tiles tiles(to, kSize, images);
  const Finish nothing = Finish::adding(to.channels, nullptr);
  const Index entries = from.channels * kArea, in_stride = Planes::stride_for(tiles.count, from.pitch);
  const Planes factors{shared_scratch.reserve(kPlanes * in_stride), in_stride, from.pitch};
  read_tiles<FromPixels>(factors, in, from, 0, tiles, 0, tiles.count, padding_y, padding_x);
  const Index weight_stride = Planes::stride_for(kDepth, kPanel), out_stride = Planes::stride_for(tiles.count, kPanel);
  const Index scratch_size = kPlanes * (weight_stride + out_stride) + kDepth * kArea * kLanes;
  share_out(ceil_div(to.pitch, kPanel), images * cost, scratch_size, [&](Index unit, float* scratch) {
    const Index left = unit * kPanel, width = std::min(kPanel, to.pitch - left);
    const Planes weights{scratch, weight_stride, width}, products{weights[kPlanes], out_stride, width};
    for (Index c = 0; c < from.channels; c += kDepth) {
      const Index depth = std::min(kDepth, from.channels - c);
      for (Index col = 0; col < width; col += kLanes) {
        transform_vector_of_filters<kTaps>(weights, col, values + (left + col) * entries + c * kArea,
                                           std::min(kLanes, to.channels - left - col), entries, depth,
                                           products[kPlanes]);
      }
      for (Index plane = 0; plane < kPlanes; ++plane) {
        multiply({tiles.count, width, factors[plane] + c, {from.pitch}, depth, 1, 1, {0},
                  weights[plane], width, products[plane], {width}, c > 0});
      }
    }
    write_tiles<kSize>(out, to, left, products, tiles, 0, tiles.count, nothing);
  });
}

// The images' gradient as the forward pass run backwards, so that it has only the outputs' tiles.
// The filters are packed turned half round, so each tile is turned on its way in and on its way out.
template <int kTaps>
void spread_tiles(float* in_grad, const float* earlier, Side from, const float* grad, Side to, const float* packed,
                  Index images, Index cost, Index padding_y, Index padding_x) {
  constexpr int kSize = kPoints + 1 - kTaps;
  constexpr Index kChunk = 48;
  const Tiles tiles(to, kSize, images);
  const Panels panels{to.channels, from.pitch};
  const Index per_image = tiles.down * tiles.across, image_size = from.height * from.width * from.pitch;
  const Index grad_stride = Planes::stride_for(kChunk, to.pitch), out_stride = Planes::stride_for(kChunk, from.pitch);
  // The squares of an image overlap, so one thread takes all of them.
  const Index together = std::clamp<Index>(kChunk / per_image, 1, ceil_div(images, thread_count()));
  const Index scratch_size = kPlanes * (grad_stride + out_stride);
  share_out(ceil_div(images, together), images * cost, scratch_size, [&](Index unit, float* scratch) {
    const Index image = unit * together, own = std::min(together, images - image), at = image * image_size;
    for (Index i = at; i < at + own * image_size; ++i) in_grad[i] = earlier ? earlier[i] : 0.0f;
    const Planes slopes{scratch, grad_stride, to.pitch}, products{slopes[kPlanes], out_stride, from.pitch};
    for (Index first = image * per_image, end = first + own * per_image; first < end; first += kChunk) {
      const Index count = std::min(kChunk, end - first);
      read_tiles<Reversed<Evaluate<kSize>>>(slopes, grad, to, 0, tiles, first, count, 0, 0);
      for (Index plane = 0; plane < kPlanes; ++plane) {
        Gathered product{count, from.pitch, slopes[plane], {to.pitch}, to.channels};
        product.out = products[plane];
        product.out_rows = {from.pitch};
        multiply_packed(product, packed + plane * panels.size(), panels, 0);
      }
      add_to_squares(in_grad, from, products, tiles, first, count, padding_y, padding_x);
    }
  });
}

// Takes the summed products of `count` channels back to the taps of their filters.
template <int kTaps>
void write_taps(float* out, Index out_pitch, Planes sums, Index count) {
  for (Index row = 0; row < count; ++row, out += kTaps * kTaps * out_pitch) {
    for (Index c = 0; c < sums.width; c += kLanes) {
      transform_square<Combine<kTaps>>(
          [&](int y, int x) INLINED {
            return load(sums[y * kPoints + x] + row * sums.width + c) * weight_of(y, x);
          },
          [&](int y, int x, Vector values) INLINED { store(out + (y * kTaps + x) * out_pitch + c, values); });
    }
  }
}

// A unit of work sums one part of the tiles, for a slab of the channels and a slab of the filters.
template <int kTaps>
void add_filter_grad(float* filter_grad, const float* in, Side from, const float* grad, Side to,
                     Index images, Index cost, Index padding_y, Index padding_x) {
  constexpr int kSize = kPoints + 1 - kTaps;
  constexpr Index kChunk = 32;
  const Tiles tiles(to, kSize, images);
  const Index height = std::min(kSlab, from.pitch), width = std::min(kSlab, to.pitch);
  const Index across = ceil_div(to.pitch, width), blocks = ceil_div(from.pitch, height) * across;
  const FilterSums sums(from.channels * kTaps * kTaps, to.channels,
                        std::min(tiles.count / (2 * kChunk), ceil_div(kMostParts, blocks)));
  const Index in_stride = Planes::stride_for(kChunk, height), grad_stride = Planes::stride_for(kChunk, width);
  const Index sum_stride = Planes::stride_for(height, width);
  const Index scratch_size = kPlanes * (in_stride + grad_stride + sum_stride);
  share_out(sums.parts * blocks, images * cost, scratch_size, [&](Index unit, float* scratch) {
    const Index part = unit / blocks, top = unit % blocks / across * height, left = unit % across * width;
    const Index channels = std::min(height, from.channels - top);
    const Planes factors{scratch, in_stride, std::min(height, from.pitch - top)};
    const Planes slopes{factors[kPlanes], grad_stride, std::min(width, to.pitch - left)};
    const Planes totals{slopes[kPlanes], sum_stride, slopes.width};
    const Index begin = tiles.count * part / sums.parts, end = tiles.count * (part + 1) / sums.parts;
    for (Index first = begin; first < end; first += kChunk) {
      const Index count = std::min(kChunk, end - first);
      read_tiles<FromPixels>(factors, in, from, top, tiles, first, count, padding_y, padding_x);
      read_tiles<Evaluate<kSize>>(slopes, grad, to, left, tiles, first, count, 0, 0);
      const Index ahead = blocks == 1 ? kChunk : 0;
      TileLoader loaders[] = {{in, from, tiles, first + count, ahead, std::max<Index>(kTaps - 1 - padding_y, 0)},
                              {grad, to, tiles, first + count, ahead}};
      for (Index plane = 0; plane < kPlanes; ++plane) {
        for (TileLoader& loader : loaders) loader.load(plane + 1, kPlanes);
        multiply({channels, slopes.width, factors[plane], {1}, count, factors.width, 1, {0},
                  slopes[plane], slopes.width, totals[plane], {totals.width}, first > begin});
      }
    }
    write_taps<kTaps>(sums.part(part) + top * kTaps * kTaps * sums.pitch + left, sums.pitch, totals, channels);
  });
  sums.add_to(filter_grad);
}

Side image_side(const Windows& w) { return {w.channels, w.y.side, w.x.side}; }
Side output_side(const Windows& w, Index filters) { return {filters, w.y.positions, w.x.positions}; }

}  // namespace

// These take the parameters of their twins in `direct.cpp`.

ROUTINE pack_winograd(WORK, float* packed, float* seen, const float* values, const int* shape,
                      int backward) {
  const Windows w = windows_of(shape);
  (w.x.size == 3 ? pack<3> : pack<5>)(packed, seen, values, rows, w, backward);
}

ROUTINE convolve_winograd(WORK, float* out, const float* in, const float* packed, const int* shape,
                          Index filters, FINISH) {
  const Windows w = windows_of(shape);
  (w.x.size == 3 ? convolve<3> : convolve<5>)(out, output_side(w, filters), in, image_side(w), packed, rows,
                                              cost, w.y.padding, w.x.padding, Finish(filters, FINISH_ARGUMENTS));
}

ROUTINE convolve_unpacked_winograd(WORK, float* out, const float* in, const float* values, const int* shape,
                                   Index filters) {
  const Windows w = windows_of(shape);
  (w.x.size == 3 ? convolve_unpacked<3> : convolve_unpacked<5>)(out, output_side(w, filters), in, image_side(w),
                                                                values, rows, cost, w.y.padding, w.x.padding);
}

ROUTINE convolve_winograd_backward(WORK, float* in_grad, const float* earlier, const float* grad,
                                   const float* packed, const int* shape, Index filters) {
  const Windows w = windows_of(shape);
  const Side images = image_side(w), outputs = output_side(w, filters);
  const Index size = kPoints + 1 - w.x.size;
  // Without padding, a small image has many more tiles than its outputs have.
  if (8 * Tiles(outputs, size, 1).count <= 7 * Tiles(images, size, 1).count) {
    return (w.x.size == 3 ? spread_tiles<3> : spread_tiles<5>)(in_grad, earlier, images, grad, outputs, packed, rows,
                                                               cost, w.y.padding, w.x.padding);
  }
  const Finish adding = Finish::adding(w.channels, earlier);
  (w.x.size == 3 ? convolve<3> : convolve<5>)(in_grad, images, grad, outputs, packed, rows, cost,
                                              w.y.size - 1 - w.y.padding, w.x.size - 1 - w.x.padding, adding);
}

ROUTINE add_filter_grad_winograd(WORK, float* filter_grad, const float* in, const float* grad,
                                 const int* shape, Index filters) {
  const Windows w = windows_of(shape);
  (w.x.size == 3 ? add_filter_grad<3> : add_filter_grad<5>)(filter_grad, in, image_side(w), grad, output_side(w, filters),
                                                            rows, cost, w.y.padding, w.x.padding);
}
