#include "worker/vocabulary.hpp"

namespace cldoctor {
namespace {

const Trait image_rules = traits({rule("Reading, Writing and Copying Image Objects"),
                                  affects("programs that use images", "Keep the pixels in a buffer.")});

constexpr std::size_t image_width = 13;
constexpr std::size_t image_row = image_width * 4;
const Bytes first_picture = noise<cl_uchar>(image_row * 9, 91);
const Bytes second_picture = noise<cl_uchar>(image_row * 9, 92);
constexpr cl::array<std::size_t, 3> patch_size{5, 3, 1};
constexpr cl::array<std::size_t, 3> patch_here{2, 4, 0};
constexpr cl::array<std::size_t, 3> patch_there{7, 1, 0};
constexpr std::size_t patch_row = patch_size[0] * 4;
const std::string only_the_patch = "the region's pixels, and no others, to be copied";

/// Where a patch starts in some memory, and how far apart its rows are.
struct Placement {
    std::size_t start;
    std::size_t pitch;
};

Placement in_image(const cl::array<std::size_t, 3>& origin) {
    return {origin[1] * image_row + origin[0] * 4, image_row};
}

Bytes with_patch(Bytes target, Placement to, std::span<const cl_uchar> source, Placement from) {
    for (std::size_t row = 0; row < patch_size[1]; ++row) {
        std::ranges::copy(source.subspan(from.start + row * from.pitch, patch_row),
                          std::span(target).subspan(to.start + row * to.pitch).begin());
    }
    return target;
}

} // namespace

PROBE("memory.image-round-trip", "A 2D image holds the pixels that it was made with, and those written to it",
      image_rules, tests("clEnqueueReadImage"), proves(BasicStep::image)) {
    const cl::Image2D& image = image_with(session, first_picture, image_width);
    expect_image_contents(session, image, first_picture, image_width, "the pixels that the image was made with");
    session.blame("clEnqueueWriteImage");
    session.queue().enqueueWriteImage(image, CL_FALSE, {0, 0, 0}, {image_width, 9, 1}, 0, 0,
                                      session.host(second_picture).data());
    expect_image_contents(session, image, second_picture, image_width, "the pixels that were written");
}

PROBE("memory.image-regions", "Reads, writes, copies, fills and maps of part of an image honour origins and pitches",
      image_rules, tests("clEnqueueReadImage")) {
    const cl::CommandQueue& queue = session.queue();
    const cl::Image2D& source = image_with(session, first_picture, image_width);
    const auto expect_patched = [&](const std::string& call, const Bytes& data, Placement from,
                                    const std::function<void(const cl::Image2D&)>& command) {
        const cl::Image2D& target = image_with(session, second_picture, image_width);
        session.blame(call);
        command(target);
        expect_image_contents(session, target, with_patch(second_picture, in_image(patch_there), data, from),
                              image_width, only_the_patch);
    };
    for (const std::size_t pitch : {std::size_t{0}, patch_row + 12}) {
        const Placement on_host{0, std::max(pitch, patch_row)};
        const auto host = session.host(second_picture);
        session.blame("clEnqueueReadImage");
        queue.enqueueReadImage(source, CL_FALSE, patch_here, patch_size, pitch, 0, host.data());
        queue.finish();
        expect_data(host, with_patch(second_picture, on_host, first_picture, in_image(patch_here)), only_the_patch);
        expect_patched("clEnqueueWriteImage", first_picture, on_host, [&](const cl::Image2D& target) {
            queue.enqueueWriteImage(target, CL_FALSE, patch_there, patch_size, pitch, 0,
                                    session.host(first_picture).data());
        });
    }
    expect_patched("clEnqueueCopyImage", first_picture, in_image(patch_here), [&](const cl::Image2D& target) {
        queue.enqueueCopyImage(source, target, patch_here, patch_there, patch_size);
    });
    expect_patched("clEnqueueCopyBufferToImage", first_picture, {12, patch_row}, [&](const cl::Image2D& target) {
        queue.enqueueCopyBufferToImage(session.buffer(first_picture), target, 12, patch_there, patch_size);
    });
    if (session.at_least(1, 2)) {
        Bytes coloured;
        for (std::size_t index = 0; index < patch_row; ++index) {
            coloured.push_back(static_cast<cl_uchar>(10 * (index % 4 + 1)));
        }
        expect_patched("clEnqueueFillImage", coloured, {0, 0}, [&](const cl::Image2D& target) {
            clEnqueueFillImage(queue(), target(), session.host(Words{10, 20, 30, 40}).data(), patch_there.data(),
                               patch_size.data(), 0, nullptr, nullptr);
        });
    }
    session.blame("clEnqueueCopyImageToBuffer");
    const cl::Buffer& buffer = session.buffer(second_picture);
    queue.enqueueCopyImageToBuffer(source, buffer, patch_here, patch_size, 12);
    expect_contents(session, buffer, with_patch(second_picture, {12, patch_row}, first_picture, in_image(patch_here)),
                    only_the_patch);

    session.blame("clEnqueueMapImage");
    std::size_t pitch = 0;
    auto* mapped = static_cast<cl_uchar*>(
        queue.enqueueMapImage(source, CL_TRUE, CL_MAP_READ, patch_here, patch_size, &pitch, nullptr));
    queue.finish();
    expect_that(pitch >= patch_row, "a row pitch that holds a row", std::to_string(pitch));
    for (std::size_t row = 0; row < patch_size[1]; ++row) {
        expect_bytes(mapped + row * pitch, &first_picture[in_image(patch_here).start + row * image_row], patch_row, 1,
                     "each mapped row to show the image's pixels");
    }
    queue.enqueueUnmapMemObject(source, mapped);
}

PROBE("memory.image-in-kernel", "A kernel reads an image's pixels through a sampler", image_rules,
      tests("clSetKernelArg"), rule("Built-in Image Read and Write Functions"), phase(Phase::beside)) {
    const cl::Image2D& image = image_with(session, first_picture, image_width);
    const cl::Buffer& out = session.buffer(second_picture);
    session.launch(session.kernel(session.program("images"), "read_pixels", image, out), {image_width, 9});
    expect_contents(session, out, first_picture, "the image's pixels");
}

} // namespace cldoctor
