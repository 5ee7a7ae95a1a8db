// Every transfer once more, on sub-buffers, for which drivers have code of their own.

#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

constexpr std::size_t window_bytes = 256;
constexpr std::size_t window_row = 32;
/// Every transfer is of the second and third rows.
constexpr std::size_t moved_from = window_row;
constexpr std::size_t moved_bytes = 2 * window_row;
constexpr std::array<std::size_t, 3> no_origin{0, 0, 0};
constexpr std::array<std::size_t, 3> second_row{0, 1, 0};
constexpr std::array<std::size_t, 3> two_rows{window_row, 2, 1};
constexpr std::array<std::size_t, 3> two_rows_of_pixels{window_row / 4, 2, 1};

/// A sub-buffer in the middle of a parent.
class Window {
public:
    Window(Session& session, cl_uint seed)
        : session_(session),
          origin_(std::clamp<std::size_t>(session.device_info<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 128, 65536)),
          contents_(noise<cl_uchar>(origin_ + 2 * window_bytes, seed)),
          parent_(session.keep(session.buffer(contents_))) {
        const cl_buffer_region region{origin_, window_bytes};
        handle_ = session.keep(parent_.createSubBuffer(CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region))();
    }

    [[nodiscard]] cl_mem handle() const { return handle_; }

    [[nodiscard]] Bytes moved() const {
        const auto part = std::span(contents_).subspan(origin_ + moved_from, moved_bytes);
        return {part.begin(), part.end()};
    }

    void expect_stored(const Bytes& data) {
        std::ranges::copy(data, std::span(contents_).subspan(origin_ + moved_from).begin());
        session_.queue().finish();
        expect_contents(session_, parent_, contents_, "the sub-buffer's part of its parent, and no other, to change");
    }

    void expect_delivered(std::span<cl_uchar> host) const {
        session_.queue().finish();
        expect_data(host, moved(), "the bytes of the sub-buffer's part of its parent");
    }

private:
    Session& session_;
    std::size_t origin_;
    Bytes contents_;
    cl::Buffer& parent_;
    cl_mem handle_;
};

Bytes fresh_rows() { return noise<cl_uchar>(moved_bytes, 120); }

Trait on_sub_buffers(std::string_view call) {
    return traits({since(1, 1), tests(call), rule("Creating Buffer Objects"),
                   only_affects(fmt::format("programs that give a sub-buffer to {}", call),
                                "Give that call the parent, and add the sub-buffer's origin to the offset.")});
}

} // namespace

PROBE("sub-buffer.write", "A write to a sub-buffer starts from its origin", on_sub_buffers("clEnqueueWriteBuffer")) {
    Window window(session, 121);
    clEnqueueWriteBuffer(session.queue()(), window.handle(), CL_FALSE, moved_from, moved_bytes,
                         session.host(fresh_rows()).data(), 0, nullptr, nullptr);
    window.expect_stored(fresh_rows());
}

PROBE("sub-buffer.read", "A read of a sub-buffer starts from its origin", on_sub_buffers("clEnqueueReadBuffer")) {
    const Window window(session, 122);
    const auto host = session.host(fresh_rows());
    clEnqueueReadBuffer(session.queue()(), window.handle(), CL_FALSE, moved_from, moved_bytes, host.data(), 0, nullptr,
                        nullptr);
    window.expect_delivered(host);
}

PROBE("sub-buffer.copy", "A copy between sub-buffers starts from both origins", on_sub_buffers("clEnqueueCopyBuffer")) {
    const Window source(session, 123);
    Window target(session, 124);
    clEnqueueCopyBuffer(session.queue()(), source.handle(), target.handle(), moved_from, moved_from, moved_bytes, 0,
                        nullptr, nullptr);
    target.expect_stored(source.moved());
}

PROBE("sub-buffer.fill", "A fill of a sub-buffer starts from its origin", on_sub_buffers("clEnqueueFillBuffer"),
      since(1, 2)) {
    Window window(session, 125);
    clEnqueueFillBuffer(session.queue()(), window.handle(), session.host(Bytes{77}).data(), 1, moved_from, moved_bytes,
                        0, nullptr, nullptr);
    window.expect_stored(Bytes(moved_bytes, 77));
}

PROBE("sub-buffer.map", "A map of a sub-buffer starts from its origin", on_sub_buffers("clEnqueueMapBuffer")) {
    Window window(session, 126);
    const std::span mapped(static_cast<cl_uchar*>(clEnqueueMapBuffer(session.queue()(), window.handle(), CL_TRUE,
                                                                     CL_MAP_READ | CL_MAP_WRITE, moved_from,
                                                                     moved_bytes, 0, nullptr, nullptr, nullptr)),
                           moved_bytes);
    window.expect_delivered(mapped);
    overwrite(mapped, fresh_rows());
    clEnqueueUnmapMemObject(session.queue()(), window.handle(), mapped.data(), 0, nullptr, nullptr);
    session.blame("clEnqueueUnmapMemObject");
    window.expect_stored(fresh_rows());
}

PROBE("sub-buffer.write-rect", "A rectangular write to a sub-buffer starts from its origin",
      on_sub_buffers("clEnqueueWriteBufferRect")) {
    Window window(session, 127);
    clEnqueueWriteBufferRect(session.queue()(), window.handle(), CL_FALSE, second_row.data(), no_origin.data(),
                             two_rows.data(), 0, 0, 0, 0, session.host(fresh_rows()).data(), 0, nullptr, nullptr);
    window.expect_stored(fresh_rows());
}

PROBE("sub-buffer.read-rect", "A rectangular read of a sub-buffer starts from its origin",
      on_sub_buffers("clEnqueueReadBufferRect")) {
    const Window window(session, 128);
    const auto host = session.host(fresh_rows());
    clEnqueueReadBufferRect(session.queue()(), window.handle(), CL_FALSE, second_row.data(), no_origin.data(),
                            two_rows.data(), 0, 0, 0, 0, host.data(), 0, nullptr, nullptr);
    window.expect_delivered(host);
}

PROBE("sub-buffer.to-image", "A copy from a sub-buffer to an image starts from its origin",
      on_sub_buffers("clEnqueueCopyBufferToImage")) {
    const cl::Image2D& image = image_with(session, fresh_rows(), two_rows_of_pixels[0]);
    const Window window(session, 129);
    clEnqueueCopyBufferToImage(session.queue()(), window.handle(), image(), moved_from, no_origin.data(),
                               two_rows_of_pixels.data(), 0, nullptr, nullptr);
    expect_image_contents(session, image, window.moved(), two_rows_of_pixels[0],
                          "the bytes of the sub-buffer's part of its parent");
}

PROBE("sub-buffer.from-image", "A copy from an image to a sub-buffer starts from its origin",
      on_sub_buffers("clEnqueueCopyImageToBuffer")) {
    const cl::Image2D& image = image_with(session, fresh_rows(), two_rows_of_pixels[0]);
    Window window(session, 130);
    clEnqueueCopyImageToBuffer(session.queue()(), image(), window.handle(), no_origin.data(), two_rows_of_pixels.data(),
                               moved_from, 0, nullptr, nullptr);
    window.expect_stored(fresh_rows());
}

PROBE("sub-buffer.copy-rect", "A rectangular copy between sub-buffers starts from both origins",
      on_sub_buffers("clEnqueueCopyBufferRect")) {
    const Window source(session, 131);
    Window target(session, 132);
    clEnqueueCopyBufferRect(session.queue()(), source.handle(), target.handle(), second_row.data(), second_row.data(),
                            two_rows.data(), 0, 0, 0, 0, 0, nullptr, nullptr);
    target.expect_stored(source.moved());
}

} // namespace cldoctor
