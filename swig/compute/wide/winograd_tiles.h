// The tiles of Winograd's algorithm, and their way from images in blocks into planes and back.
#pragma once

#include "compute/wide/images.h"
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
  static Index stride_for(Index height, Index width) { return round_up(height * width, 2 * kLine) + kLine; }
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

// Adds each tile's square of 6 x 6 pixels, turned half round, to the pixels that the tile read.
void add_to_squares(float* images, Side side, Planes planes, Tiles tiles, Index first, Index count,
                    Index padding_y, Index padding_x) {
  const Index line = side.width * side.pitch, pitch = side.pitch, stride = planes.stride;
  Place place = tiles.place(first);
  for (Index tile = 0; tile < count; ++tile, tiles.advance(place)) {
    const Index bottom = place.y - padding_y + kPoints - 1, right = place.x - padding_x + kPoints - 1;
    const Index corner = (place.image * side.height + bottom) * line + right * pitch;
    for (Index c = 0; c < pitch; c += kLanes) {
      const float* in = planes.values + tile * planes.width + c - stride;
      transform_square<Interpolate>(
          [&](int, int) INLINED { return load(in += stride); },
          [&](int x, int y, Vector values) INLINED {  // transposed, as in `write_tiles`
            if (y > bottom || bottom - y >= side.height || x > right || right - x >= side.width) return;
            float* const pixel = images + (corner + c - y * line - x * pitch);
            store(pixel, load(pixel) + values);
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

}  // namespace
