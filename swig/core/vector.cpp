#include "core/vector.h"

#include <utility>

namespace paddle_compat {

template <class T>
BasicVector<T>::BasicVector(Storage storage, bool resizable) {
  if (storage.nbytes() % kItemSize) {
    throw ValueError(message(storage.nbytes(), " bytes are not a whole number of values"));
  }
  state_ = std::make_shared<State>(State{std::move(storage), resizable});
}

template <class T>
BasicVector<T> BasicVector<T>::zeros(std::size_t size, Device* device) {
  return BasicVector(Storage::zeros(device, vector_bytes(size)));
}

template <class T>
Storage BasicVector<T>::element(std::int64_t index) const {
  auto position = position_of(index, size());
  if (!position) {
    throw RangeError(message("index ", index, " is outside a vector of ", size(), " values"));
  }
  return state_->storage.slice(*position * kItemSize, kItemSize);
}

template <class T>
T BasicVector<T>::get(std::int64_t index) const {
  T value{};
  element(index).read(&value);
  return value;
}

template <class T>
void BasicVector<T>::set(std::int64_t index, T value) {
  element(index).write(&value);
}

template <class T>
void BasicVector<T>::copy_from(const BasicVector& source) {
  if (source.size() != size()) {
    throw RangeError(message("cannot copy ", source.size(), " values to a vector of ", size()));
  }
  storage().copy_from(source.storage());
}

template <class T>
void BasicVector<T>::assign(const Storage& values) {
  if (values.nbytes() == state_->storage.nbytes()) {
    storage().copy_from(values);
  } else if (state_->resizable) {
    Storage resized = values.clone(device());
    std::swap(state_->storage, resized);
  } else {
    throw RangeError(message("cannot copy ", values.nbytes() / kItemSize,
                             " values to a shared buffer whose size is fixed at ", size()));
  }
}

template class BasicVector<float>;
template class BasicVector<std::int32_t>;

}  // namespace paddle_compat
