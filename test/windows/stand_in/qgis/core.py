import os
from pathlib import Path

from PyQt6.QtCore import QCoreApplication, QSettings
from PyQt6.QtNetwork import QNetworkProxy

_application = QCoreApplication([])


class QgsApplication:
    profile = Path(os.environ["QGIS_PLUGINPATH"]).parents[1]

    @staticmethod
    def platform():
        return "external"

    @classmethod
    def qgisSettingsDirPath(cls):
        return cls.profile.as_posix() + "/"


class QgsSettings(QSettings):
    def __init__(self):
        super().__init__(QgsApplication.qgisSettingsDirPath() + "QGIS/QGIS3.ini", QSettings.Format.IniFormat)


class QgsNetworkAccessManager:
    @classmethod
    def instance(cls):
        return cls()

    def fallbackProxy(self):
        return QNetworkProxy()


class QgsProcessingFeedback:
    def __init__(self):
        self._lines, self._progress, self._is_cancelled = [], 0, False

    def pushInfo(self, text):
        print(text)
        self._lines.append(text)

    pushWarning = pushDebugInfo = pushConsoleInfo = setProgressText = pushInfo

    def textLog(self):
        return "\n".join(self._lines)

    def setProgress(self, percent):
        self._progress = percent

    def progress(self):
        return self._progress

    def cancel(self):
        self._is_cancelled = True

    def isCanceled(self):
        return self._is_cancelled


class QgsProcessingMultiStepFeedback:
    def __init__(self, steps, feedback):
        self._feedback = feedback

    def setCurrentStep(self, step):
        pass

    def __getattr__(self, name):
        return getattr(self._feedback, name)
