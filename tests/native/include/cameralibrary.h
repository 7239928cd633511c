// A stand-in for OptiTrack's Camera SDK, in both generations. It films a dark disc, logs the calls
// that matter to $FAKE_FOLDER/log, and misbehaves while files of certain names are in that folder.
#pragma once
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <thread>

namespace Core {
enum eVideoMode { GrayscaleMode = 1, MJPEGMode = 6 };
}

namespace CameraLibrary {

inline std::filesystem::path Folder() { return std::getenv("FAKE_FOLDER"); }
inline bool Told(const char* name) { return std::filesystem::exists(Folder() / name); }
inline void Log(const std::string& name, int value) {
    std::ofstream(Folder() / "log", std::ios::app) << name << " " << value << "\n";
}
inline int frames_held = 0;
inline bool started = false;

class Camera;

class Frame {
public:
    explicit Frame(unsigned id) : id_(id) { frames_held++; }
    ~Frame() { frames_held--; }
    int FrameID() const { return id_; }
#ifdef OLDER_SDK
    void Release() { delete this; }
    void Rasterize(unsigned width, unsigned height, unsigned span, unsigned, void* out) {
#else
    bool IsInvalid() const { return Told("damaged") && id_ % 2; }
    bool IsEmpty() const { return false; }
    void Rasterize(Camera&, unsigned width, unsigned height, unsigned span, unsigned, void* out) const {
#endif
        for (int y = 0; y < int(height); y++)
            for (int x = 0; x < int(width); x++)
                static_cast<unsigned char*>(out)[y * span + x] =
                    (x - 150) * (x - 150) + (y - 100) * (y - 100) < 900 ? 20 : 120;
    }

private:
    unsigned id_;
};

class Camera {
public:
    const char* Name() const {
        return Told("slim") ? "OptiTrack V120:SLIM" : Told("prime") ? "Prime 13" : "V100";
    }
    int PhysicalPixelWidth() const { return Told("large") ? 1280 : 640; }
    int PhysicalPixelHeight() const { return 480; }
    bool IsMJPEGAvailable() const { return !Told("no-mjpeg"); }
    bool IsFilterSwitchAvailable() const { return false; }
    bool IsDisconnected() const { return Told("unplugged"); }
    int MinimumExposureValue() const { return 1; }
    int MaximumExposureValue() const { return 480; }
    int Exposure() const { return exposure_; }
    void SetExposure(int value) { Log("exposure", exposure_ = value); }
    void SetVideoType(Core::eVideoMode mode) { mode_ = mode; }
    void SetGrayscaleDecimation(int value) { decimation_ = value; }
    void SetIntensity(int value) { Log("ring", value); }
    void SetMJPEGQuality(int) {}
    void SetFrameRate(int percent) { percent_ = percent; }
    void SetAEC(bool) {}
    void SetAGC(bool) {}
    void SetTextOverlay(bool) {}
    void SetMarkerOverlay(bool) {}
    void SetIRFilter(bool) {}
    void Start() { due_ = std::chrono::steady_clock::now(); }
    void Stop() { Log("frames-held", frames_held); }
#ifdef OLDER_SDK
    void Release() {}
    Frame* GetLatestFrame() { return Next(); }
#else
    std::shared_ptr<const Frame> LatestFrame() { return std::shared_ptr<const Frame>(Next()); }
#endif

private:
    Frame* Next() {
        if (Told("crash")) std::_Exit(1);
        if (std::chrono::steady_clock::now() < due_ || Told("hung"))
            return std::this_thread::sleep_for(std::chrono::microseconds(500)), nullptr;
        // Raw frames of full size do not fit through USB at the full rate.
        const int step = mode_ == Core::GrayscaleMode && !decimation_ ? 2 : 1;
        due_ += std::chrono::microseconds(100'000'000 / percent_ / (Told("slim") ? 120 : 100) * step);
        return new Frame(id_ += step);
    }

    int exposure_ = 0, decimation_ = -1, mode_ = 0, percent_ = 50;
    unsigned id_ = -30;  // soon wraps
    std::chrono::steady_clock::time_point due_;
};

class CameraManager {
public:
    static CameraManager& X() {
        static CameraManager manager;
        return manager;
    }
    void WaitForInitialization() {}
    void Shutdown() { Log("shutdown", 1); }
#ifdef OLDER_SDK
    using Handle = Camera*;
    CameraManager() { started = true; }
#else
    using Handle = std::shared_ptr<Camera>;
#endif
    Handle GetCamera() { return Handle(Told("unplugged") || !started ? nullptr : new Camera); }
    Handle GetCameraBySerial(int serial) { return serial == 7 ? GetCamera() : nullptr; }
};

}  // namespace CameraLibrary

#ifndef OLDER_SDK
inline void CameraLibraryStartup() { CameraLibrary::started = true; }
#endif
