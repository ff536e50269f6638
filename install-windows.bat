@echo off
rem Sets up Python, the package and the Grasshopper components for this user.
setlocal
pushd "%~dp0"
set "PATH=%PATH%;%USERPROFILE%\.local\bin"
set "UV_INSTALL_DIR=%USERPROFILE%\.local\bin"
set "UV_NO_MODIFY_PATH=1"
set "environment=%LOCALAPPDATA%\Programs\Webcore"
rem torch loads these three libraries on import.
for %%L in (vcruntime140.dll vcruntime140_1.dll msvcp140.dll) do if not exist "%SystemRoot%\System32\%%L" goto missing_runtime
for /f %%V in (.python-version) do set "version=%%V"
where /q uv || powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
uv venv --python "%version%" --clear "%environment%" || goto failed
set "extras=dxf,print"
rem NVIDIA's driver installs nvidia-smi.
where /q nvidia-smi && set "extras=cuda,dxf,print"
rem PyTorch's index has the GPU builds. If it is unreachable, PyPI's CPU build is installed.
uv pip install --python "%environment%\Scripts\python.exe" --reinstall-package webcore ".[%extras%]" --torch-backend=auto && goto installed
uv pip install --python "%environment%\Scripts\python.exe" --reinstall-package webcore ".[%extras%]" || goto failed
:installed
"%environment%\Scripts\python.exe" -P -m webcore grasshopper install %* || goto failed
pause
exit /b 0
:missing_runtime
echo Webcore needs the Microsoft Visual C++ runtime. Install it from this address, then run this installer again:
echo https://aka.ms/vs/17/release/vc_redist.x64.exe
:failed
echo Webcore was not installed. The lines above say why.
pause
exit /b 1
