// Frames from an OptiTrack USB camera to standard output. Builds against either generation of the
// Camera SDK, which it tells apart by the type that GetCamera() returns.
//
//   optitrack-bridge DECIMATION RING [SERIAL]
//
// Each message is a Header and `length` bytes. Each line of standard input is an exposure in
// scanlines. When standard input ends, the camera's LED ring is turned off and the bridge exits.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <csignal>
#endif

#include "cameralibrary.h"

using CameraLibrary::CameraManager;

// The SDK's own is preferred to this one, in the releases that have it.
template <class = void>
void CameraLibraryStartup() {}

namespace {

enum Kind : uint32_t { kFrame, kDamaged, kExposure, kName, kError, kUnsuitable };

struct Header {
    char magic[4];
    uint32_t kind;
    uint32_t number;  // the frame's id, or the exposure in scanlines
    uint16_t width, height;
    int64_t steady_ns;
    uint64_t length;
};

std::atomic<int> wanted_exposure{0};
std::atomic<bool> stopping{false};

int64_t Now() {
    auto time = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

void Send(Kind kind, uint32_t number, const void* data = "", size_t length = 0, int width = 0,
          int height = 0, int64_t when = 0) {
    Header header{{'G', 'Z', 'B', '1'}, kind, number, uint16_t(width), uint16_t(height), when, length};
    std::fwrite(&header, sizeof header, 1, stdout);
    std::fwrite(data, 1, length, stdout);
    if (std::fflush(stdout)) stopping = true;
}

void Say(Kind kind, const std::string& text) { Send(kind, 0, text.data(), text.size()); }

void ReadSettings() {
    for (int scanlines; std::scanf("%d", &scanlines) == 1;) wanted_exposure = scanlines;
    stopping = true;
}

template <class Handle>
auto Newest(Handle& camera) {
    if constexpr (std::is_pointer_v<Handle>) return camera->GetLatestFrame();
    else return camera->LatestFrame();
}

// Sends the newest frame, if there is one.
template <class Handle>
bool Relay(Handle& camera, int width, int height, std::vector<unsigned char>& pixels) {
    auto frame = Newest(camera);
    if (!frame) return false;
    const int64_t when = Now();
    const uint32_t id = frame->FrameID();
    if constexpr (std::is_pointer_v<Handle>) {
        frame->Rasterize(width, height, width, 8, pixels.data());
        frame->Release();
    } else if (frame->IsInvalid() || frame->IsEmpty()) {
        Send(kDamaged, id, "", 0, 0, 0, when);
        return true;
    } else {
        frame->Rasterize(*camera, width, height, width, 8, pixels.data());
    }
    Send(kFrame, id, pixels.data(), pixels.size(), width, height, when);
    return true;
}

template <class Handle>
void Stream(Handle& camera, int decimation, int ring) {
    if (camera->PhysicalPixelWidth() != 640 || camera->PhysicalPixelHeight() != 480)
        return Say(kUnsuitable, camera->Name());
    camera->SetVideoType(camera->IsMJPEGAvailable() ? Core::MJPEGMode : Core::GrayscaleMode);
    camera->SetGrayscaleDecimation(decimation);
    camera->SetMJPEGQuality(100);
    camera->SetFrameRate(100);  // percent of the model's own
    camera->SetAEC(false);
    camera->SetAGC(false);
    camera->SetTextOverlay(false);
    camera->SetMarkerOverlay(false);
    if (camera->IsFilterSwitchAvailable()) camera->SetIRFilter(true);
    camera->SetIntensity(ring);
    camera->Start();
    Say(kName, camera->Name());
    const int width = decimation ? 320 : 640, height = decimation ? 240 : 480;
    std::vector<unsigned char> pixels(width * height);
    while (!stopping) {
        if (camera->IsDisconnected()) return Say(kError, "it was unplugged");
        if (int scanlines = wanted_exposure.exchange(0)) {
            camera->SetExposure(std::clamp<int>(scanlines, camera->MinimumExposureValue(),
                                                camera->MaximumExposureValue()));
            Send(kExposure, camera->Exposure());
        }
        // A sleep on Windows can last 15 ms, which is longer than a frame.
        if (!Relay(camera, width, height, pixels)) std::this_thread::yield();
    }
}

template <class Handle>
void Run(Handle camera, int decimation, int ring) {
    if (!camera) return Say(kError, "no such camera is plugged in, or Motive is using it");
    camera->SetIntensity(0);  // the ring is made to light a room, not an eye
    Stream(camera, decimation, ring);
    camera->SetIntensity(0);
    camera->Stop();
    if constexpr (std::is_pointer_v<Handle>) camera->Release();
}

}  // namespace

int main(int count, char** arguments) {
    if (count < 3) return std::fputs("usage: optitrack-bridge DECIMATION RING [SERIAL]\n", stderr), 2;
#ifdef _WIN32
    _setmode(_fileno(stdout), _O_BINARY);
#else
    std::signal(SIGPIPE, SIG_IGN);  // a dead parent must not stop us turning the ring off
#endif
    std::thread(ReadSettings).detach();
    CameraLibraryStartup();
    auto& manager = CameraManager::X();
    manager.WaitForInitialization();
    Run(count > 3 ? manager.GetCameraBySerial(std::atoi(arguments[3])) : manager.GetCamera(),
        std::atoi(arguments[1]), std::atoi(arguments[2]));
    manager.Shutdown();
    std::_Exit(0);  // the other thread may still hold standard input
}
