// Convolution of images in blocks with 3 x 3 or 5 x 5 filters and stride 1, by Winograd's algorithm.
//
// A tile of 6 x 6 pixels is transformed into 36 planes, each plane is one matrix product over the
// channels, and the results are transformed into 4 x 4 or 2 x 2 outputs. That takes 4 or 2.8 times
// fewer multiplications. In the routines, a row is an image.
#include "compute/wide/packing.h"
#include "compute/wide/winograd_math.h"

namespace {

constexpr Index kPlanes = kPoints * kPoints;

struct Side {
  Index channels, height, width, pitch = pitch_of(channels);
};

struct Place {
  Index image, y, x;
};

// The tiles that cover the outputs of a batch, line by line.
struct Tiles {
  Index size, down, across, count;

  Tiles(const Side& out, Index tile_size, Index images)
      : size(tile_size), down(ceil_div(out.height, size)), across(ceil_div(out.width, size)),
        count(images * down * across) {}

  Place place(Index tile) const {
    return {tile / (down * across), tile / across % down * size, tile % across * size};
  }

  void advance(Place& place) const {
    if ((place.x += size) < across * size) return;
    place.x = 0;
    if ((place.y += size) == down * size) place = {place.image + 1, 0, 0};
  }
};

// 36 matrices with a row for each of some tiles and a column for each of some channels.
struct Planes {
  float* values;
  Index stride, width;

  // The extra cache line keeps the planes from competing for the same places in the cache.
  static Index stride_for(Index height, Index width) { return round_up(height * width, 32) + 16; }
  float* operator[](Index plane) const { return values + plane * stride; }
};

// Transforms the squares at `count` tiles, moved up and left by the padding, for the planes' width
// of channels from `first_channel` on. Pixels outside the image are zeros.
template <class Transform>
void read_tiles(Planes planes, const float* images, Side side, Index first_channel, Tiles tiles,
                Index first, Index count, Index padding_y, Index padding_x) {
  constexpr int kSide = Transform::kIn;
  const Index line = side.width * side.pitch, pitch = side.pitch, stride = planes.stride;
  Place place = tiles.place(first);
  for (Index tile = 0; tile < count; ++tile, tiles.advance(place)) {
    const Index top = place.y - padding_y, left = place.x - padding_x;
    const Index corner = (place.image * side.height + top) * line + left * pitch + first_channel;
    const auto transform = [&](const auto& is_inside) INLINED {
      for (Index c = 0; c < planes.width; c += kLanes) {
        float* out = planes.values + tile * planes.width + c;
        transform_square<Transform>(
            [&](int y, int x) INLINED {
              return is_inside(y, x) ? load(images + (corner + c + x * pitch + y * line)) : Vector{};
            },
            [&](int, int, Vector values) INLINED {
              store(out, values);
              out += stride;
            });
      }
    };
    if (top >= 0 && left >= 0 && top + kSide <= side.height && left + kSide <= side.width) {
      transform([](int, int) INLINED { return true; });
      continue;
    }
    unsigned lines = 0, cols = 0;
    for (int i = 0; i < kSide; ++i) {
      lines |= unsigned{top + i >= 0 && top + i < side.height} << i;
      cols |= unsigned{left + i >= 0 && left + i < side.width} << i;
    }
    transform([=](int y, int x) INLINED { return (cols >> x & 1) && (lines >> y & 1); });
  }
}

template <int kSize>
void write_tiles(float* images, Side side, Index first_channel, Planes planes, Tiles tiles,
                 Index first, Index count, const Finish& finish) {
  const Index line = side.width * side.pitch, pitch = side.pitch, stride = planes.stride;
  Place place = tiles.place(first);
  for (Index tile = 0; tile < count; ++tile, tiles.advance(place)) {
    const Index corner = (place.image * side.height + place.y) * line + place.x * pitch + first_channel;
    const Index height = side.height - place.y, width = side.width - place.x;
    for (Index c = 0; c < planes.width; c += kLanes) {
      const Finish::Step step = finish.step(first_channel + c);
      const float* in = planes.values + tile * planes.width + c - stride;
      // Squares are read column by column, so reading the planes in order transposes this one.
      transform_square<Combine<kSize>>([&](int, int) INLINED { return load(in += stride); },
                                       [&](int x, int y, Vector values) INLINED {
                                         const Index at = corner + c + y * line + x * pitch;
                                         if (y < height && x < width) store(images + at, step(values, at));
                                       });
    }
  }
}

// Starts to load the pixels of some tiles into the second-level cache. Called between the products,
// it hides the wait for memory that the transforms would otherwise have.
class TileLoader {
 public:
  TileLoader(const float* images, Side side, Tiles tiles, Index first, Index count, Index down = 0)
      : images_(images), side_(side), tiles_(tiles), place_(tiles.place(first)), down_(down),
        count_(images ? std::min(count, tiles.count - first) : 0) {}

  // Goes on until `done / steps` of the tiles have been asked for.
  void load(Index done, Index steps) {
    for (; loaded_ < count_ && loaded_ * steps < count_ * done; ++loaded_, tiles_.advance(place_)) {
      const Index width = std::min(tiles_.size, side_.width - place_.x) * side_.pitch;
      const Index end = std::min(place_.y + down_ + tiles_.size, side_.height);
      for (Index y = place_.y ? place_.y + down_ : 0; y < end && width > 0; ++y) {
        prefetch(images_ + ((place_.image * side_.height + y) * side_.width + place_.x) * side_.pitch, width);
      }
    }
  }

 private:
  const float* images_;
  Side side_;
  Tiles tiles_;
  Place place_;
  Index down_, count_, loaded_ = 0;
};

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
  const Finish adding = Finish::adding(w.channels, earlier);
  (w.x.size == 3 ? convolve<3> : convolve<5>)(in_grad, image_side(w), grad, output_side(w, filters), packed, rows,
                                              cost, w.y.size - 1 - w.y.padding, w.x.size - 1 - w.x.padding, adding);
}

ROUTINE add_filter_grad_winograd(WORK, float* filter_grad, const float* in, const float* grad,
                                 const int* shape, Index filters) {
  const Windows w = windows_of(shape);
  (w.x.size == 3 ? add_filter_grad<3> : add_filter_grad<5>)(filter_grad, in, image_side(w), grad, output_side(w, filters),
                                                            rows, cost, w.y.padding, w.x.padding);
}
